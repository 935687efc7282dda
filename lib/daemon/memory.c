/* The daemon and its memory: stopping when there is no more, and the account at the end. */
#include <signal.h>
#include <unistd.h>

#include "lib/base/mem_private.h"
#include "lib/daemon/daemon_private.h"

/* Unlike event_loop_stop() this takes no lock, which the failing allocation's caller may hold. */
static void stop_soon(void)
{
    kill(getpid(), SIGTERM);
}

static void remove_files(void)
{
    struct rd_daemon *daemon = daemon_running();

    /* Both names were made text when the files were, so this allocates nothing. */
    if (daemon->vty)
        unlink(rd_buf_text(&daemon->socket_path));
    if (daemon->pid_fd >= 0)
        unlink(rd_buf_text(&daemon->pid_path));
}

void daemon_guard_memory(bool on)
{
    static const struct mem_guard guard = {.stop_soon = stop_soon, .before_exit = remove_files};

    mem_set_guard(on ? &guard : NULL);
}

void daemon_report_memory(void)
{
    for (const struct rd_mtype *type = NULL; (type = rd_mtype_next(type));) {
        struct rd_mtype_stats stats = rd_mtype_stats(type);

        if (stats.count)
            rd_log_info("not freed at exit: %zu of %s (%s)", stats.count, stats.name, stats.group);
    }
    rd_log_notice("stopped; %zu counted allocations remain", rd_mem_outstanding());
}
