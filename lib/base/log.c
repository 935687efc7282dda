/*
 * Lines are written by the pthread that logs them, under one lock, and never wait. Nothing here
 * allocates, so running out of memory can be logged. A line fits in PIPE_BUF, so that processes
 * which share a pipe or a file do not interleave.
 */
#include <rondo/base/log.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define LINE_SIZE PIPE_BUF
#define MESSAGE_SIZE (LINE_SIZE - 128)
#define LIMIT_LINES 10
#define LIMIT_SECONDS 10

struct target {
    int level;
    bool torn; /* the last write ended in mid-line */
    uint64_t dropped, unreported;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct target targets[RD_LOG_TARGETS] = {
    [RD_LOG_STDERR] = {.level = LOG_WARNING}, [RD_LOG_STDOUT] = {.level = RD_LOG_OFF},
    [RD_LOG_FILE] = {.level = RD_LOG_OFF},    [RD_LOG_SYSLOG] = {.level = RD_LOG_OFF},
    [RD_LOG_MONITOR] = {.level = RD_LOG_OFF},
};
static int most_verbose = LOG_WARNING; /* read without the lock */
static struct rd_log_format line_format;
static int file_fd = -1, syslog_fd = -1, syslog_facility = LOG_DAEMON;
static char file_path[PATH_MAX];
static struct sockaddr_un syslog_address = {AF_UNIX, _PATH_LOG};
static rd_log_monitor *monitor_call;
static void *monitor_context;
static __thread bool is_logging;

static const char *const level_names[] = {"emergencies",   "alerts",   "critical",
                                          "errors",        "warnings", "notifications",
                                          "informational", "debugging"};

static int level_in_force(enum rd_log_target target)
{
    bool has_other = targets[RD_LOG_STDOUT].level != RD_LOG_OFF ||
                     targets[RD_LOG_SYSLOG].level != RD_LOG_OFF ||
                     (targets[RD_LOG_FILE].level != RD_LOG_OFF && file_fd >= 0);

    if ((target == RD_LOG_STDERR && has_other) || (target == RD_LOG_FILE && file_fd < 0) ||
        (target == RD_LOG_MONITOR && !monitor_call))
        return RD_LOG_OFF;
    return targets[target].level;
}

static void unlock_after_change(void)
{
    int level = RD_LOG_OFF;

    for (int target = 0; target < RD_LOG_TARGETS; target++)
        level = RD_MAX(level, level_in_force(target));
    __atomic_store_n(&most_verbose, level, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
}

/* A full disk takes part of a line. That part goes again, unless another process wrote after it. */
static ssize_t write_to_file(int fd, const char *bytes, size_t size)
{
    ssize_t written = write(fd, bytes, size);
    struct stat status;

    if (written <= 0 || (size_t)written == size)
        return written;

    off_t end = lseek(fd, 0, SEEK_CUR);

    if (fstat(fd, &status) || status.st_size != end || ftruncate(fd, end - written))
        return written;
    lseek(fd, end - written, SEEK_SET);
    return -1;
}

/*
 * O_NONBLOCK on an inherited pipe or terminal would also bind the shell that shares it, so the
 * line goes through a private description. If there is none to be had, the flag is set for a
 * moment.
 */
static ssize_t write_to_shared(int fd, int flags, const char *bytes, size_t size)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

    int private_fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (private_fd < 0)
        fcntl(fd, F_SETFL, flags | O_NONBLOCK);

    ssize_t written = write(private_fd >= 0 ? private_fd : fd, bytes, size);

    if (private_fd >= 0)
        close(private_fd);
    else
        fcntl(fd, F_SETFL, flags);
    return written;
}

static ssize_t write_without_waiting(int fd, const char *bytes, size_t size)
{
    struct pollfd ready = {.fd = fd, .events = POLLOUT};
    struct stat status;

    if (fstat(fd, &status) < 0)
        return -1;
    if (S_ISREG(status.st_mode))
        return write_to_file(fd, bytes, size);
    if (S_ISSOCK(status.st_mode))
        return send(fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    /* This also refuses a pipe that nobody reads, which would raise SIGPIPE. */
    if (poll(&ready, 1, 0) != 1 || ready.revents != POLLOUT)
        return -1;

    int flags = fcntl(fd, F_GETFL);

    return flags & O_NONBLOCK ? write(fd, bytes, size) : write_to_shared(fd, flags, bytes, size);
}

static bool write_line(struct target *target, int fd, const char *line, size_t size)
{
    if (target->torn && write_without_waiting(fd, "\n", 1) != 1)
        return false;

    ssize_t written = write_without_waiting(fd, line, size);

    target->torn = written > 0 && (size_t)written < size;
    return written == (ssize_t)size;
}

static void open_syslog(void)
{
    if (syslog_fd < 0)
        syslog_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* syslog() itself waits for the daemon. */
static bool send_to_syslog(int level, const char *message)
{
    char line[LINE_SIZE];
    int size = snprintf(line, sizeof(line), "<%d>%.32s[%d]: %s", syslog_facility | level,
                        program_invocation_short_name, getpid(), message);

    open_syslog();
    return sendto(syslog_fd, line, size, MSG_NOSIGNAL, (struct sockaddr *)&syslog_address,
                  sizeof(syslog_address)) == size;
}

static size_t format_line(char line[LINE_SIZE], int level, const char *message)
{
    struct timespec now;
    struct tm local;

    clock_gettime(CLOCK_REALTIME, &now);

    size_t size = strftime(line, 32, "%Y/%m/%d %H:%M:%S", localtime_r(&now.tv_sec, &local));

    if (line_format.precision) {
        snprintf(line + size, 32, ".%09ld", now.tv_nsec);
        size += 1 + line_format.precision;
    }
    return size + snprintf(line + size, LINE_SIZE - size, " %s%s%.32s: %s\n",
                           line_format.record_priority ? level_names[level] : "",
                           line_format.record_priority ? ": " : "",
                           line_format.tag ? line_format.tag : program_invocation_short_name,
                           message);
}

static bool deliver(enum rd_log_target target, int level, const char *message)
{
    char line[LINE_SIZE];

    if (target == RD_LOG_SYSLOG)
        return send_to_syslog(level, message);

    size_t size = format_line(line, level, message);

    if (target == RD_LOG_MONITOR)
        return monitor_call(monitor_context, level, line, size);

    int fd = target == RD_LOG_STDOUT ? STDOUT_FILENO : STDERR_FILENO;

    return write_line(&targets[target], target == RD_LOG_FILE ? file_fd : fd, line, size);
}

static void deliver_or_count(enum rd_log_target index, int level, const char *message)
{
    struct target *target = &targets[index];

    if (target->unreported) {
        char notice[96];

        snprintf(notice, sizeof(notice),
                 "%" PRIu64 " log lines were lost: they could not be written", target->unreported);
        if (deliver(index, LOG_WARNING, notice))
            target->unreported = 0;
    }
    if (target->unreported || !deliver(index, level, message)) {
        target->unreported++;
        target->dropped++;
    }
}

static void escape(char message[MESSAGE_SIZE], const char *text)
{
    char *at = message;

    for (; *text && at < message + MESSAGE_SIZE - sizeof("\\x00..."); text++) {
        if ((uint8_t)*text < ' ' || *text == 0x7f)
            at += sprintf(at, "\\x%02x", *text);
        else
            *at++ = *text;
    }
    stpcpy(at, *text ? "..." : "");
}

RD_PRINTF(2, 0) static void log_line(int level, const char *format, va_list arguments)
{
    char text[MESSAGE_SIZE], message[MESSAGE_SIZE];
    int saved_errno = errno;

    if (!rd_log_enabled(level) || is_logging)
        return;
    vsnprintf(text, sizeof(text), format, arguments);
    escape(message, text);
    is_logging = true;
    pthread_mutex_lock(&lock);
    for (int target = 0; target < RD_LOG_TARGETS; target++)
        if (LOG_PRI(level) <= level_in_force(target))
            deliver_or_count(target, LOG_PRI(level), message);
    pthread_mutex_unlock(&lock);
    is_logging = false;
    errno = saved_errno;
}

bool rd_log_enabled(int level)
{
    return LOG_PRI(level) <= __atomic_load_n(&most_verbose, __ATOMIC_RELAXED);
}

void rd_log(int level, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    log_line(level, format, arguments);
    va_end(arguments);
}

void rd_log_limited(struct rd_log_limit *limit, rd_time now, int level, const char *format, ...)
{
    uint32_t second = (uint32_t)rd_to_seconds(now);
    va_list arguments;

    /* Lines that nobody sees must not crowd out those that share their limit. */
    if (!rd_log_enabled(level))
        return;
    if (!limit->count || second - limit->window >= LIMIT_SECONDS) {
        if (limit->count > LIMIT_LINES)
            rd_log(level, "%u lines like the next were left out", limit->count - LIMIT_LINES);
        *limit = (struct rd_log_limit){.window = second};
    }
    if (++limit->count > LIMIT_LINES)
        return;
    va_start(arguments, format);
    log_line(level, format, arguments);
    va_end(arguments);
}

void rd_assert_failed(const char *condition, const char *file, int line)
{
    rd_log(LOG_CRIT, "%s:%d: assertion failed: %s", file, line, condition);
    abort();
}

void rd_log_set_level(enum rd_log_target target, int level)
{
    pthread_mutex_lock(&lock);
    targets[target].level = level;
    /* The first line may be the one that says that descriptors have run out. */
    if (target == RD_LOG_SYSLOG && level != RD_LOG_OFF)
        open_syslog();
    unlock_after_change();
}

int rd_log_level(enum rd_log_target target)
{
    pthread_mutex_lock(&lock);

    int level = level_in_force(target);

    pthread_mutex_unlock(&lock);
    return level;
}

uint64_t rd_log_dropped(enum rd_log_target target)
{
    pthread_mutex_lock(&lock);

    uint64_t dropped = targets[target].dropped;

    pthread_mutex_unlock(&lock);
    return dropped;
}

static int replace_file(const char *path)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = path ? open(path, flags, 0640) : -1;

    if (path && fd < 0)
        return -errno;
    if (file_fd >= 0)
        close(file_fd);
    file_fd = fd;
    return 0;
}

int rd_log_set_file(const char *path)
{
    char directory[PATH_MAX] = "", absolute[PATH_MAX];

    /* The daemon may have changed directory by the time it reopens the file. */
    if (path && *path != '/' && !getcwd(directory, sizeof(directory)))
        return -errno;
    if (snprintf(absolute, sizeof(absolute), "%s%s%s", directory, *directory ? "/" : "",
                 path ? path : "") >= PATH_MAX)
        return -ENAMETOOLONG;
    pthread_mutex_lock(&lock);

    int error = replace_file(path ? absolute : NULL);

    if (!error)
        memcpy(file_path, absolute, strlen(absolute) + 1);
    unlock_after_change();
    return error;
}

int rd_log_reopen(void)
{
    pthread_mutex_lock(&lock);

    int error = file_fd >= 0 ? replace_file(file_path) : 0;

    pthread_mutex_unlock(&lock);
    return error;
}

void rd_log_set_syslog(int facility, const char *socket_path)
{
    pthread_mutex_lock(&lock);
    syslog_facility = facility;
    snprintf(syslog_address.sun_path, sizeof(syslog_address.sun_path), "%s",
             socket_path ? socket_path : _PATH_LOG);
    pthread_mutex_unlock(&lock);
}

void rd_log_set_monitor(rd_log_monitor *monitor, void *context)
{
    pthread_mutex_lock(&lock);
    monitor_call = monitor;
    monitor_context = context;
    unlock_after_change();
}

void rd_log_set_format(struct rd_log_format format)
{
    pthread_mutex_lock(&lock);
    line_format = format;
    line_format.precision = RD_MIN(format.precision, 6);
    pthread_mutex_unlock(&lock);
}

struct rd_log_format rd_log_get_format(void)
{
    pthread_mutex_lock(&lock);

    struct rd_log_format format = line_format;

    pthread_mutex_unlock(&lock);
    return format;
}

const char *rd_log_level_name(int level)
{
    return level == RD_LOG_OFF ? "disabled" : level_names[LOG_PRI(level)];
}

int rd_log_level_parse(const char *name)
{
    int found = RD_LOG_OFF;

    for (int level = 0; level < (int)RD_COUNT(level_names); level++) {
        if (strncmp(level_names[level], name, strlen(name)) != 0)
            continue;
        if (found != RD_LOG_OFF)
            return RD_LOG_OFF;
        found = level;
    }
    return found;
}
