/* Whether FRR's zebra and staticd run beside us, which their sockets in our folder tell. */
#ifndef BGP_KERNEL_FRR_H
#define BGP_KERNEL_FRR_H

#include <rondo/event/loop.h>

/* Set the first three members, and leave the rest zero. */
struct bgp_frr {
    struct event_loop *loop;
    const char *folder;
    void (*started)(struct bgp_frr *frr); /* one of them may have, since bgp_frr_parts() */

    bool prepared, watching;
    unsigned parts;
    rd_time stale_at;
    struct event_watch watch;
    struct event_timer settle;
};

/* The set of enum bgp_host_part that they look after. */
unsigned bgp_frr_parts(struct bgp_frr *frr);
void bgp_frr_stop(struct bgp_frr *frr);

#endif
