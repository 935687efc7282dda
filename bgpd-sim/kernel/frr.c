#include "bgpd-sim/kernel/frr.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/un.h>
#include <unistd.h>

#include <rondo/base/log.h>

#include "bgpd-sim/core/host.h"

/* A socket has its name a moment before anyone listens on it. */
#define SETTLE_TIME rd_msec(100)
/* A file may ask once for each of its lines. */
#define ANSWER_LIFE rd_msec(100)

static const struct {
    const char *socket, *job;
    enum bgp_host_part part;
} daemons[] = {{"zebra.vty", "interfaces to FRR's zebra", BGP_HOST_INTERFACES},
               {"staticd.vty", "static routes to FRR's staticd", BGP_HOST_ROUTES}};

/* A daemon that has died leaves its socket behind. One that we may not talk to counts as alive. */
static bool is_listening(const char *folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", folder, name);
    if (fd < 0)
        return !access(address.sun_path, F_OK);

    bool listening = !connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
                     errno == EAGAIN || errno == EACCES;

    close(fd);
    return listening;
}

static void frr_settled(struct event_timer *timer)
{
    struct bgp_frr *frr = rd_container_of(timer, struct bgp_frr, settle);

    frr->stale_at = (rd_time){0};
    frr->started(frr);
}

static void socket_folder_changed(struct event_watch *watch, unsigned ready)
{
    struct bgp_frr *frr = rd_container_of(watch, struct bgp_frr, watch);
    _Alignas(struct inotify_event) char events[sizeof(struct inotify_event) + NAME_MAX + 1];
    ssize_t size = read(event_watch_fd(watch), events, sizeof(events));

    for (size_t i = 0; size > 0 && i < RD_COUNT(daemons); i++)
        if (memmem(events, size, daemons[i].socket, strlen(daemons[i].socket)))
            event_timer_start(frr->loop, &frr->settle, SETTLE_TIME);
}

/* FRR's scripts start staticd after bgpd. */
static void watch_folder(struct bgp_frr *frr)
{
    int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    frr->prepared = true;
    frr->watching = fd >= 0 && inotify_add_watch(fd, frr->folder, IN_CREATE) >= 0;
    if (frr->watching) {
        event_timer_init(&frr->settle, frr_settled);
        event_watch_init(&frr->watch, socket_folder_changed, NULL);
        event_watch_start(frr->loop, &frr->watch, fd, EVENT_READABLE);
        return;
    }
    rd_log_warn("cannot watch %s for FRR's daemons: %s", frr->folder, strerror(errno));
    if (fd >= 0)
        close(fd);
}

unsigned bgp_frr_parts(struct bgp_frr *frr)
{
    rd_time now = rd_monotonic();
    unsigned before = frr->parts;

    if (!frr->prepared)
        watch_folder(frr);
    if (now.ns < frr->stale_at.ns)
        return frr->parts;
    frr->stale_at.ns = now.ns + ANSWER_LIFE.ns;
    frr->parts = 0;
    for (size_t i = 0; i < RD_COUNT(daemons); i++) {
        if (!is_listening(frr->folder, daemons[i].socket))
            continue;
        frr->parts |= daemons[i].part;
        if (!(before & daemons[i].part))
            rd_log_notice("leaving %s, which runs in %s", daemons[i].job, frr->folder);
    }
    return frr->parts;
}

void bgp_frr_stop(struct bgp_frr *frr)
{
    if (!frr->watching)
        return;
    event_timer_stop(frr->loop, &frr->settle);
    event_watch_stop(frr->loop, &frr->watch);
    close(event_watch_fd(&frr->watch));
}
