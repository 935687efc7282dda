/* The tables of what a configuration says about the host, and what their commands share. */
#ifndef BGP_CONFIG_HOST_H
#define BGP_CONFIG_HOST_H

#include "bgpd-sim/config/form.h"
#include "bgpd-sim/overlay/overlay.h"

extern const struct rd_nb_table bgp_host_table, bgp_interface_table, bgp_static_route_table;
bgp_print bgp_print_host, bgp_print_interface, bgp_print_static_route;

/* A `check`: why the router cannot carry out an entry of this part, or NULL. */
const char *bgp_check_privilege(struct rd_nb_txn *txn, const struct rd_nb_entry *entry,
                                enum bgp_host_part part);
/* Whether the line is outside the default VRF, by its block or by its own argument `vrf`. */
bool bgp_in_other_vrf(struct rd_cli *cli, const struct rd_args *args);
/* Keeps as text a line that FRR would carry out and we cannot, and says why. */
enum rd_cli_status bgp_keep_without_effect(struct rd_cli *cli, const struct rd_args *args,
                                           const char *why);
/* Answers a `no` that finds nothing to remove. Saved files hold such lines, so it is no error. */
enum rd_cli_status bgp_nothing_to_remove(struct rd_cli *cli, const char *what);

/* The router's overlay, made on first use. From then on its host is seen through it. */
struct bgp_overlay *bgp_router_overlay(struct bgp_router *router);

#endif
