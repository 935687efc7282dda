/* The host's interfaces, and what follows from their addresses. */
#include <string.h>

#include "bgpd-sim/kernel/kernel_private.h"

static bool is_usable(const struct rd_link_address *address)
{
    return !(address->flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED));
}

/* Higher is better as an interface's one address of its kind. */
static int rank(const struct rd_link_address *address)
{
    if (rd_addr_is_loopback(&address->local))
        return 1;
    return address->flags & (IFA_F_SECONDARY | IFA_F_DEPRECATED) ? 2 : 3;
}

static bool describe(const struct rd_mirror *mirror, const struct rd_link *link,
                     struct bgp_interface *out)
{
    struct rd_addr *slots[] = {&out->ipv4, &out->ipv6, &out->link_local};
    const struct rd_link_address *address = NULL;
    int ranks[3] = {0};

    if (!link)
        return false;
    *out = (struct bgp_interface){
        .ifindex = link->index, .up = rd_link_is_up(link), .disabled = !(link->flags & IFF_UP)};
    memcpy(out->name, link->name, sizeof(out->name));
    while ((address = rd_mirror_link_address(mirror, link->index, address))) {
        int slot =
            address->local.family == AF_INET ? 0 : 1 + rd_addr_is_link_local(&address->local);

        if (is_usable(address) && rank(address) > ranks[slot]) {
            ranks[slot] = rank(address);
            *slots[slot] = address->local;
        }
    }
    return true;
}

bool bgp_kernel_interface_by_name(struct bgp_host *host, const char *name,
                                  struct bgp_interface *out)
{
    const struct rd_mirror *mirror = bgp_kernel_of(host)->mirror;

    return describe(mirror, rd_mirror_link_named(mirror, name), out);
}

bool bgp_kernel_interface_by_index(struct bgp_host *host, uint32_t ifindex,
                                   struct bgp_interface *out)
{
    const struct rd_mirror *mirror = bgp_kernel_of(host)->mirror;

    return describe(mirror, rd_mirror_link(mirror, ifindex), out);
}

const struct rd_link_address *bgp_kernel_own_address(const struct bgp_kernel *kernel,
                                                     const struct rd_addr *address)
{
    const struct rd_link_address *own = rd_mirror_seek_address(kernel->mirror, address, 0);

    return own && rd_addr_equal(&own->local, address) ? own : NULL;
}

bool bgp_kernel_interface_by_address(struct bgp_host *host, const struct rd_addr *address,
                                     struct bgp_interface *out)
{
    const struct rd_link_address *own = bgp_kernel_own_address(bgp_kernel_of(host), address);

    return own && bgp_kernel_interface_by_index(host, own->link, out);
}

/* The highest address of a loopback interface, or else of any. */
uint32_t bgp_kernel_router_id(struct bgp_host *host)
{
    const struct rd_mirror *mirror = bgp_kernel_of(host)->mirror;
    const struct rd_addr first = rd_addr_ipv4(0);
    uint32_t highest = 0, highest_on_loopback = 0;

    for (const struct rd_link_address *address = rd_mirror_seek_address(mirror, &first, 0);
         address && address->local.family == AF_INET;
         address = rd_mirror_next_address(mirror, address)) {
        const struct rd_link *link = rd_mirror_link(mirror, address->link);

        if (!link || rd_addr_is_loopback(&address->local))
            continue;
        highest = rd_addr_number(&address->local);
        if (link->flags & IFF_LOOPBACK)
            highest_on_loopback = highest;
    }
    return highest_on_loopback ? highest_on_loopback : highest;
}

static bool other_end(const struct rd_link_address *address, struct rd_addr *other)
{
    uint32_t own = rd_addr_number(&address->local);

    if (address->local.family != AF_INET || !rd_prefix_contains(&address->network, &address->local))
        return false;
    if (address->network.length == 31)
        *other = rd_addr_ipv4(own ^ 1);
    else if (address->network.length == 30 && (own % 4 == 1 || own % 4 == 2))
        *other = rd_addr_ipv4(own ^ 3);
    else
        return false;
    return true;
}

bool bgp_kernel_neighbor(struct bgp_host *host, const char *interface, bool v6only,
                         struct bgp_gateway *out)
{
    const struct bgp_kernel *kernel = bgp_kernel_of(host);
    const struct rd_link *link = rd_mirror_link_named(kernel->mirror, interface);
    const struct rd_link_address *address = NULL;

    if (!link || !rd_link_is_up(link))
        return false;
    out->ifindex = link->index;
    while (!v6only && (address = rd_mirror_link_address(kernel->mirror, link->index, address)))
        if (other_end(address, &out->address))
            return true;
    return bgp_discovery_neighbor(&kernel->discovery, interface, &out->address);
}
