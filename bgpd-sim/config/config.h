/*
 * A router's configuration commands, YANG model and running configuration. They register
 * themselves, and work on any CLI session whose instance is a struct bgp_router. The router's own
 * state is the only running store, so it shows whatever was set through the C functions as well.
 */
#ifndef BGP_CONFIG_CONFIG_H
#define BGP_CONFIG_CONFIG_H

#include "bgpd-sim/core/instance.h"

/* Frees the router's model, if it has one, before the router does: after its CLI sessions. */
void bgp_config_free(struct bgp_router *router);

#endif
