#include "bgpd-sim/rib/out/prefetch.h"

#include "bgpd-sim/rib/out/group.h"

/* One for each of customers, peers and providers. */
#define FIRST_GROUPS 3

void bgp_prefetch_groups(const struct bgp_table *const *tables, unsigned count)
{
    const struct rd_list *nodes[BGP_PREFETCHED_TABLES];

    for (unsigned i = 0; i < count; i++) {
        nodes[i] = tables[i]->groups.next;
        __builtin_prefetch(tables[i]->advertised.root);
    }
    for (unsigned depth = 0; depth < FIRST_GROUPS; depth++) {
        for (unsigned i = 0; i < count; i++) {
            if (depth && nodes[i] != &tables[i]->groups)
                nodes[i] = nodes[i]->next;
            if (nodes[i] != &tables[i]->groups)
                rd_prefetch(rd_container_of(nodes[i], struct bgp_group, link),
                            sizeof(struct bgp_group));
        }
    }
}
