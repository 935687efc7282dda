/* A configured file: its records, kept in step with the file and with the clock. */
#ifndef BGP_RPKI_FOLLOW_H
#define BGP_RPKI_FOLLOW_H

#include "bgpd-sim/rpki/state.h"
#include "bgpd-sim/rpki/work.h"

struct bgp_rpki_followed {
    struct rd_list link; /* for its owner */
    struct bgp_rpki_input input;
    struct bgp_rpki_reading last; /* its path is a name; its stamp is of the last version tried */

    struct bgp_router *router;
    struct bgp_rpki_crew *crew;
    struct bgp_rpki_work *work;
    struct event_timer tick;
    struct bgp_file_stamp seen; /* at the last tick */
    unsigned still_ticks;       /* since that changed */
    int inotify, watched;
    bool being_written;
};

/* Adds an input to the router. It has no records until bgp_rpki_follow_set(). */
struct bgp_rpki_followed *bgp_rpki_follow(struct bgp_router *router, struct bgp_rpki_crew *crew,
                                          enum bgp_rpki_kind kind, const char *path);
/* Puts what was read to use, and unless that is a snapshot follows the file from there. */
void bgp_rpki_follow_set(struct bgp_rpki_followed *file, const struct bgp_rpki_reading *reading,
                         struct bgp_rpki_records *records);
/* Takes the input away, and frees it. */
void bgp_rpki_unfollow(struct bgp_rpki_followed *file);

#endif
