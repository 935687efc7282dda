/* Reading from a peer what decides its UPDATEs. */
#include <string.h>

#include "bgpd-sim/rib/export.h"
#include "bgpd-sim/session/session.h"

_Static_assert(sizeof(struct bgp_export_key) == offsetof(struct bgp_export_key, unused) + 7,
               "keys are compared as bytes");

/* Our end of the session, as far as the host knows it. */
struct local_end {
    struct rd_addr address;
    struct bgp_interface interface;
    struct bgp_resolution to_peer;
};

static struct local_end find_local_end(const struct bgp_peer *peer)
{
    struct bgp_host *host = peer->router->host;
    struct local_end end = {.address = bgp_session_local_address(peer)};

    if (!host)
        return end;
    if (peer->ifindex ? !host->ops->interface_by_index(host, peer->ifindex, &end.interface)
                      : !host->ops->interface_by_address(host, &end.address, &end.interface))
        end.interface = (struct bgp_interface){0};
    if (peer->ifindex || !host->ops->resolve(host, &peer->address, &end.to_peer))
        end.to_peer = (struct bgp_resolution){.connected = peer->ifindex != 0,
                                              .gateway.ifindex = peer->ifindex};
    return end;
}

static void append_address(struct bgp_self *self, const struct rd_addr *address)
{
    memcpy(self->bytes + self->size, address->bytes, rd_family_bytes(address->family));
    self->size += rd_family_bytes(address->family);
}

/* RFC 2545 section 3. */
static void ipv6_self(const struct bgp_router *router, const struct local_end *end,
                      struct bgp_self *self)
{
    bool on_link = end->to_peer.connected && end->to_peer.gateway.ifindex == end->interface.ifindex;
    struct rd_addr global = end->address, link_local = {0};

    if (rd_addr_is_link_local(&end->address))
        link_local = end->address;
    else if (on_link)
        link_local = end->interface.link_local;
    if (global.family == AF_INET || rd_addr_is_link_local(&global))
        global = end->interface.ipv6.family && !rd_addr_is_loopback(&end->interface.ipv6)
                     ? end->interface.ipv6
                     : link_local;
    if (!global.family)
        global = router->fallback_ipv6;
    if (!global.family) {
        global = (struct rd_addr){AF_INET6, {[10] = 0xff, 0xff}};
        memcpy(global.bytes + 12, end->address.bytes, 4);
    }
    append_address(self, &global);
    if (link_local.family)
        append_address(self, &link_local);
}

static void describe_next_hop(const struct bgp_peer *peer, enum bgp_family family,
                              struct bgp_export_key *key, struct bgp_self *self)
{
    struct local_end end = find_local_end(peer);
    struct rd_addr router_id = rd_addr_ipv4(peer->router->id);
    unsigned length = end.to_peer.prefix_length;

    self->size = 0;
    if (family == BGP_IPV6 ||
        (end.address.family == AF_INET6 && peer->negotiated.extended_next_hop))
        ipv6_self(peer->router, &end, self);
    else
        append_address(self, end.address.family == AF_INET ? &end.address
                             : end.interface.ipv4.family   ? &end.interface.ipv4
                                                           : &router_id);
    key->self_size = self->size;
    if (self->size == 4 && peer->sort == BGP_EBGP && peer->address.family == AF_INET &&
        end.to_peer.connected && length > 0 && length < 30 &&
        !rd_addr_is_loopback(&peer->address)) {
        key->mask = UINT32_MAX << (32 - length);
        key->subnet = rd_addr_number(&peer->address) & key->mask;
    }
}

void bgp_export_describe(const struct bgp_peer *peer, enum bgp_family family,
                         struct bgp_export_key *key, struct bgp_self *self)
{
    const struct bgp_peer_family_settings *settings = &peer->settings->family[family];
    bool external = peer->sort == BGP_EBGP;

    *key = (struct bgp_export_key){
        .filters = bgp_filters_out(settings),
        .unsuppress_map = settings->unsuppress_map,
        .default_map = settings->default_originate ? settings->default_originate_map : NULL,
        .local_as = external ? peer->settings->local_as.as : 0,
        .max_message =
            peer->negotiated.extended_message ? BGP_MAX_EXTENDED_MESSAGE : BGP_MAX_MESSAGE,
        .sort = peer->sort,
        .role = external ? peer->settings->role.local : BGP_ROLE_NONE,
        .as4 = peer->negotiated.as4,
        .extended_next_hop = peer->negotiated.extended_next_hop,
        .replace_as = peer->settings->local_as.replace_as,
        .loop_detection = peer->settings->sender_loop_detection,
        .send_standard = settings->send_standard,
        .send_extended = settings->send_extended,
        .send_large = settings->send_large,
        .default_originate = settings->default_originate,
        .next_hop_self = settings->next_hop_self || settings->next_hop_self_force,
        .next_hop_self_force = settings->next_hop_self_force,
        .reflector_client = settings->reflector_client,
        .route_server_client = settings->route_server_client,
        .as_override = external && settings->as_override,
        .remove_private_as =
            external && (settings->remove_private_as || settings->remove_private_all ||
                         settings->remove_private_replace),
        .remove_private_all = settings->remove_private_all,
        .remove_private_replace = settings->remove_private_replace,
        .unchanged_as_path = settings->unchanged_as_path,
        .unchanged_next_hop = settings->unchanged_next_hop || settings->route_server_client,
        .unchanged_med = settings->unchanged_med,
    };
    if (key->loop_detection || key->as_override || key->remove_private_as)
        key->peer_as = peer->remote_as;
    if (bgp_families_have(peer->negotiated.add_path_tx, family))
        key->add_path = settings->addpath_tx_best_per_as && !settings->addpath_tx_all
                            ? BGP_SEND_BEST_PER_AS
                            : BGP_SEND_ALL;
    describe_next_hop(peer, family, key, self);
}
