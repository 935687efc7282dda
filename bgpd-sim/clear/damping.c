#include <rondo/cli/session.h>

#include "bgpd-sim/rib/table/damping.h"

RD_COMMAND(clear_damping, "enable", "clear [ip] bgp dampening [A.B.C.D/M|X:X::X:X/M]$prefix",
           "Forget flaps, and use suppressed routes again\n"
           "prefix: Only those of this prefix\n")
{
    struct bgp_router *router = rd_cli_instance(cli);
    struct rd_prefix prefix;

    if (rd_arg_prefix(args, "prefix", &prefix)) {
        bgp_damping_clear(bgp_table_of(router, &prefix), &prefix);
        return RD_CLI_OK;
    }
    for (int family = 0; family < BGP_FAMILIES; family++)
        bgp_damping_clear(&router->rib->tables[family], NULL);
    return RD_CLI_OK;
}
