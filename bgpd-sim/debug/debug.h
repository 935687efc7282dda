/*
 * `debug bgp`: what a router logs at the debugging level. Each thing asked for is a *topic*, named
 * by the words after `debug bgp`. A router without topics listens to no hook, and so pays nothing.
 */
#ifndef BGP_DEBUG_DEBUG_H
#define BGP_DEBUG_DEBUG_H

#include "bgpd-sim/rib/table/rib.h"

struct bgp_topic {
    struct rd_tree_node node;
    struct rd_prefix prefix; /* if its name ends in one */
    bool on, configured;
    char name[]; /* such as "updates in" or "keepalives 10.0.0.2" */
};

struct bgp_debug {
    struct bgp_attachment attachment;
    struct bgp_router *router;
    struct rd_tree topics;
    struct bgp_state_hook on_state_change;
    struct bgp_message_hook on_message, on_send;
    struct bgp_rib_observer on_selection;
};

/* NULL until the router has needed it. */
struct bgp_debug *bgp_debug_find(const struct bgp_router *router);

/* Finds the topic, or adds it. */
struct bgp_topic *bgp_topic_get(struct bgp_router *router, const char *name);
/* Removes it. The attachment goes with the last. */
void bgp_topic_drop(struct bgp_router *router, struct bgp_topic *topic);
/* The first whose name is `stem`, or goes on from it with more words; and the next. "" is all. */
struct bgp_topic *bgp_topic_first(const struct bgp_router *router, const char *stem);
struct bgp_topic *bgp_topic_next(const struct bgp_topic *topic, const char *stem);
/* Whether `stem` is on, for all neighbors or for this one. */
bool bgp_topic_has_peer(const struct bgp_router *router, const char *stem, const char *peer);
/* Whether it is on for a prefix that covers this one. */
bool bgp_topic_has_prefix(const struct bgp_router *router, const char *stem,
                          const struct rd_prefix *prefix);

/* trace.c */
void bgp_trace_start(struct bgp_debug *debug);
void bgp_trace_stop(struct bgp_debug *debug);

#endif
