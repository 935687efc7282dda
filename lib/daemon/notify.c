/* systemd's notifications: one datagram each, as sd_notify(3) lays down. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/daemon/daemon_private.h"

void daemon_notify(const char *format, ...)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    va_list arguments;
    char message[128];

    if (!path || (*path != '/' && *path != '@') || strlen(path) >= sizeof(address.sun_path))
        return;
    memcpy(address.sun_path, path, strlen(path) + 1);
    if (*path == '@')
        address.sun_path[0] = '\0';
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return;
    sendto(fd, message, strlen(message), MSG_NOSIGNAL, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
    close(fd);
}

static void feed_watchdog(struct event_timer *timer)
{
    struct rd_daemon *daemon = rd_container_of(timer, struct rd_daemon, watchdog);

    daemon_notify("WATCHDOG=1");
    event_timer_start(daemon->loop, timer, daemon->watchdog_period);
}

void daemon_start_watchdog(struct rd_daemon *daemon)
{
    const char *text = getenv("WATCHDOG_USEC");
    int64_t limit = text ? strtoll(text, NULL, 10) : 0;

    if (limit <= 0 || event_loop_is_virtual(daemon->loop))
        return;
    daemon->watchdog_period = rd_usec(RD_MIN(limit / 3 + 1000, 3600000000));
    event_timer_init(&daemon->watchdog, feed_watchdog);
    feed_watchdog(&daemon->watchdog);
}
