/* `terminal monitor`: connections that carry the log. Any pthread may log, and none waits. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>

#include <rondo/base/log.h>

#include "lib/cli/session_private.h"

#define MAX_MONITORS 16

/* The log calls send_line() under its lock, so detaching it is what makes a change safe. */
static struct monitor {
    int fd;
    uint64_t missed; /* lines that other monitors got; the log counts those that none did */
} monitors[MAX_MONITORS];
static unsigned monitor_count;

static bool send_whole(const struct monitor *monitor, const char *text, size_t size)
{
    return send(monitor->fd, text, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

static bool report_missed(struct monitor *monitor)
{
    char notice[96];
    int size = snprintf(notice, sizeof(notice),
                        "%% %" PRIu64 " log lines were lost: this terminal was not reading\n",
                        monitor->missed);

    if (send_whole(monitor, notice, size))
        monitor->missed = 0;
    return !monitor->missed;
}

static bool send_line(void *context, int level, const char *line, size_t size)
{
    bool sent[MAX_MONITORS], any = false;

    for (unsigned i = 0; i < monitor_count; i++) {
        struct monitor *monitor = &monitors[i];

        sent[i] = (!monitor->missed || report_missed(monitor)) && send_whole(monitor, line, size);
        any |= sent[i];
    }
    for (unsigned i = 0; any && i < monitor_count; i++)
        monitors[i].missed += !sent[i];
    return any;
}

static void attach(void)
{
    rd_log_set_level(RD_LOG_MONITOR, LOG_DEBUG);
    rd_log_set_monitor(monitor_count ? send_line : NULL, NULL);
}

bool cli_monitor_has_room(void)
{
    return monitor_count < MAX_MONITORS;
}

bool cli_monitor_add(int fd)
{
    if (!cli_monitor_has_room())
        return false;
    rd_log_set_monitor(NULL, NULL);
    monitors[monitor_count++] = (struct monitor){.fd = fd};
    attach();
    return true;
}

void cli_monitor_remove(int fd)
{
    rd_log_set_monitor(NULL, NULL);
    for (unsigned i = monitor_count; i--;) {
        if (monitors[i].fd == fd)
            monitors[i] = monitors[--monitor_count];
    }
    attach();
}
