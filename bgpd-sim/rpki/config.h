/* The `rpki` block: files and caches, and bringing what runs into line with them. */
#ifndef BGP_RPKI_CONFIG_H
#define BGP_RPKI_CONFIG_H

#include "bgpd-sim/rpki/rtr.h"
#include "bgpd-sim/rpki/state.h"

struct bgp_rpki_config {
    struct bgp_router *router;
    struct bgp_rtr_settings wanted, running;
    struct bgp_rtr_settings staged; /* what a reload has read so far */
    struct bgp_rpki_input cached;
    struct bgp_rtr *client;
    struct event_timer restart, expiry;
    struct rd_list closing, readings;
};

extern const struct bgp_rtr_settings bgp_rtr_defaults;

struct bgp_rpki_config *bgp_rpki_config_of(struct bgp_router *router);
void bgp_rpki_config_free(struct bgp_router *router);

/* Acts on a change to `wanted`. With `reconnect`, the client restarts even without one. */
void bgp_rpki_apply_caches(struct bgp_router *router, bool reconnect);

/* Gives a file its records, taking over the reference. NULL forgets the file. */
void bgp_rpki_set_file(struct bgp_router *router, enum bgp_rpki_kind kind, const char *path,
                       struct bgp_rpki_records *records);
/* NULL if it is not configured. */
struct bgp_rpki_input *bgp_rpki_find_file(struct bgp_router *router, enum bgp_rpki_kind kind,
                                          const char *path);
/* Forgets every file, or those that are marked. */
void bgp_rpki_forget_files(struct bgp_router *router, bool only_marked);

/* `error` is NULL if the file was read and set. */
typedef void bgp_rpki_file_done(void *context, const char *error);

struct bgp_rpki_reading;

/* Reads a file on a worker, and sets it. NULL if there can be no worker. */
struct bgp_rpki_reading *bgp_rpki_read_file(struct bgp_router *router, enum bgp_rpki_kind kind,
                                            const char *path, bgp_rpki_file_done *done,
                                            void *context);
/* Throws the result away when it comes, without calling `done`. */
void bgp_rpki_abandon(struct bgp_rpki_reading *reading);

#endif
