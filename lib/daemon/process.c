/* The daemon as a process: limits, the background, the pid file, privileges and -t. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/daemon/daemon_private.h"
#include "lib/daemon/paths.h"

void daemon_set_limits(const struct rd_daemon *daemon)
{
    rlim_t wanted = daemon->flags.descriptor_limit;
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN); /* a file size limit is an error, like a full disk */
    if ((!wanted && !daemon->info->many_descriptors) || getrlimit(RLIMIT_NOFILE, &limit))
        return;
    limit.rlim_cur = wanted ? RD_MIN(wanted, limit.rlim_max) : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* -t is rondo-vtysh on the daemon's own socket, so a slow terminal cannot stall the loop. */
static bool spawn_shell(struct rd_daemon *daemon)
{
    struct rd_buf path = {0};

    rd_buf_printf(&path, "%s/rondo-vtysh", installed_bindir);

    const char *argv[] = {rd_buf_text(&path),
                          "--vty_socket",
                          rd_buf_text(&daemon->socket_dir),
                          "-d",
                          daemon->info->name,
                          NULL};
    int error = posix_spawn(&daemon->shell, argv[0], NULL, NULL, (char **)argv, environ);

    if (error) {
        daemon->shell = 0;
        rd_daemon_fail(daemon, "-t needs %s: %s", argv[0], strerror(error));
    }
    rd_buf_free(&path);
    return !error;
}

static void shell_changed(struct event_signal *handle)
{
    struct rd_daemon *daemon = rd_container_of(handle, struct rd_daemon, child);

    if (daemon->shell && waitpid(daemon->shell, NULL, WNOHANG) > 0) {
        daemon->shell = 0;
        rd_daemon_exit(daemon, EXIT_SUCCESS);
    }
}

void daemon_close_terminal(struct rd_daemon *daemon)
{
    if (daemon->shell)
        kill(daemon->shell, SIGTERM);
    event_signal_stop(daemon->loop, &daemon->child);
}

/* The parent's whole life: its exit status is the news of the start-up. */
static int wait_for_child(struct rd_daemon *daemon, pid_t child, int pipe_fd)
{
    char ready;
    int status;

    if (TEMP_FAILURE_RETRY(read(pipe_fd, &ready, 1)) != 1)
        return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
                                                                        : EXIT_FAILURE;
    if (!daemon->flags.terminal)
        return EXIT_SUCCESS;
    if (!spawn_shell(daemon))
        return EXIT_FAILURE;
    signal(SIGINT, SIG_IGN);
    waitpid(daemon->shell, NULL, 0);
    return EXIT_SUCCESS;
}

bool daemon_fork(struct rd_daemon *daemon)
{
    int ends[2];
    pid_t child;

    if (!daemon->flags.background)
        return true;
    fflush(NULL);
    if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
        return rd_daemon_fail(daemon, "cannot fork: %s", strerror(errno));
    close(ends[child ? 1 : 0]);
    if (child)
        _exit(wait_for_child(daemon, child, ends[0]));
    daemon->parent_fd = ends[1];
    setsid();
    return true;
}

/* A file goes on taking the output, but whoever reads a pipe must see its end. */
static void leave_terminal(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct stat status;

    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        if (fd == STDIN_FILENO || fstat(fd, &status) || !S_ISREG(status.st_mode))
            dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

bool daemon_announce_ready(struct rd_daemon *daemon)
{
    daemon_notify("READY=1\nMAINPID=%d", getpid());
    if (daemon->parent_fd >= 0) {
        leave_terminal();
        if (write(daemon->parent_fd, "", 1) != 1)
            rd_log_warn("the process that started this daemon has gone");
        close(daemon->parent_fd);
    } else if (daemon->flags.terminal) {
        event_signal_start(daemon->loop, &daemon->child, SIGCHLD, shell_changed);
        return spawn_shell(daemon);
    }
    return true;
}

/* The lock, not the file, says that a daemon runs; so a stale file stops nobody. */
bool daemon_write_pid(struct rd_daemon *daemon)
{
    const char *path = rd_buf_text(&daemon->pid_path);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0644);
    struct stat status;
    char other[16] = "";

    if (fd < 0)
        return rd_daemon_fail(daemon, "cannot write %s: %s", path, strerror(errno));
    if (fstat(fd, &status) || !S_ISREG(status.st_mode)) { /* -i /dev/null */
        close(fd);
        return true;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
        int digits = read(fd, other, sizeof(other) - 1) > 0 ? strspn(other, "0123456789") : 0;

        close(fd);
        return rd_daemon_fail(daemon, "already running as process %.*s, which holds %s", digits,
                              other, path);
    }
    daemon->pid_fd = fd;
    if (ftruncate(fd, 0) || dprintf(fd, "%d\n", getpid()) < 0)
        return rd_daemon_fail(daemon, "cannot write %s: %s", path, strerror(errno));
    return true;
}

void daemon_remove_pid(struct rd_daemon *daemon)
{
    if (daemon->pid_fd < 0)
        return;
    unlink(rd_buf_text(&daemon->pid_path));
    close(daemon->pid_fd);
}

/* Keeps those of the wanted capabilities that the process has, and no other. */
static bool keep_capabilities(uint64_t wanted)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2];

    if (syscall(SYS_capget, &header, sets))
        return false;
    for (unsigned i = 0; i < RD_COUNT(sets); i++) {
        sets[i].effective = sets[i].permitted &= wanted >> 32 * i;
        sets[i].inheritable = 0;
    }
    return !syscall(SYS_capset, &header, sets);
}

static bool become_user(const struct rd_daemon *daemon)
{
    const struct daemon_flags *flags = &daemon->flags;
    const struct passwd *user = getpwuid(flags->user);

    return user && !initgroups(user->pw_name, flags->group) && !prctl(PR_SET_KEEPCAPS, 1) &&
           !setresuid(flags->user, flags->user, flags->user) &&
           keep_capabilities(daemon->info->capabilities) &&
           !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_DUMPABLE, 1);
}

bool daemon_drop_privileges(struct rd_daemon *daemon)
{
    const struct daemon_flags *flags = &daemon->flags;
    gid_t group = flags->group;

    if (group != KEEP_ID && setresgid(group, group, group))
        return rd_daemon_fail(daemon, "cannot change to group %u: %s", group, strerror(errno));
    if (flags->user != KEEP_ID && flags->user != geteuid() && !become_user(daemon))
        return rd_daemon_fail(daemon, "cannot become %s: %s", flags->user_name, strerror(errno));
    return true;
}
