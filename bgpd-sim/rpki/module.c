/* `-M rpki`, as FRR needs it. Here it only makes a missing librtr an error at start-up. */
#include <rondo/daemon/daemon.h>

#include "bgpd-sim/rpki/rtr.h"

static bool load(struct rd_daemon *daemon, const char *argument)
{
    const char *problem = bgp_rtr_load_library();

    return !problem || rd_daemon_fail(daemon, "cannot load librtr: %s", problem);
}

RD_MODULE(.name = "rpki", .summary = "RPKI-to-router client", .load = load);
