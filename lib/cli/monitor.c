/* `terminal monitor`: connections that carry the log. Any pthread may log, and none waits. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rondo/base/log.h>

#include "lib/cli/session_private.h"

#define MAX_MONITORS 16

/* The log calls send_line() under its lock, so detaching it is what makes a change safe. */
static int monitors[MAX_MONITORS];
static unsigned monitor_count;

static void drop_departed(void)
{
    for (unsigned i = monitor_count; i--;) {
        struct pollfd watched = {.fd = monitors[i]};

        if (poll(&watched, 1, 0) == 1) {
            close(monitors[i]);
            monitors[i] = monitors[--monitor_count];
        }
    }
}

static bool send_line(void *context, int level, const char *line, size_t size)
{
    unsigned sent = 0;

    drop_departed();
    for (unsigned i = 0; i < monitor_count; i++)
        sent += send(monitors[i], line, size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
    return sent || !monitor_count;
}

bool cli_monitor_add(int fd)
{
    rd_log_set_monitor(NULL, NULL);
    drop_departed();

    bool added = monitor_count < MAX_MONITORS;

    if (added)
        monitors[monitor_count++] = fd;
    rd_log_set_level(RD_LOG_MONITOR, LOG_DEBUG);
    rd_log_set_monitor(send_line, NULL);
    return added;
}

void cli_monitor_close_all(void)
{
    rd_log_set_monitor(NULL, NULL);
    while (monitor_count)
        close(monitors[--monitor_count]);
}
