/* The parts of the mirror: a feed for links, one for addresses and one for each family's routes. */
#ifndef RONDO_NETLINK_MIRROR_PRIVATE_H
#define RONDO_NETLINK_MIRROR_PRIVATE_H

#include "lib/netlink/feed.h"
#include "lib/netlink/hops.h"
#include "lib/netlink/mirror.h"

struct route_feed {
    struct feed feed;
    struct hop_pool hops;
    uint32_t per_length[129]; /* live hops, so that a longest match tries only lengths in use */
    size_t live_count;
};

struct rd_mirror {
    struct event_loop *loop;
    const struct rd_mirror_observer *observer;
    void *context;
    uint8_t ignored_protocol;
    bool ready;
    struct feed links, addresses;
    struct rd_btree addresses_by_link;
    struct route_feed routes[2];    /* IPv4, IPv6 */
    struct link_counters *counters; /* NULL until someone asks */
};

extern const struct feed_kind link_feed_kind, address_feed_kind, route_feed_kinds[2];

#define ADDRESS_KEY_WORDS 5

/* Empty a table without telling the observer. */
void links_clear(struct rd_mirror *mirror);
void addresses_clear(struct rd_mirror *mirror);
void counters_free(struct rd_mirror *mirror);

/* Has the kernel keep events about routes that the mirror leaves out. */
void routes_attach_filter(struct route_feed *routes);
/* Reads the routes again if some depend on this, since the kernel changes them without a word. */
void routes_suspect(struct route_feed *routes, enum hop_dependency kind, uint32_t value);
/* For the end of a link or address dump: the lost events may have taken routes with them. */
void routes_suspect_all(struct feed *repaired);

/* The time to record for a change: zero during the first dump. */
static inline rd_time feed_change_time(const struct feed *feed)
{
    return feed->ready ? event_loop_now(feed->loop) : rd_nsec(0);
}

#endif
