/* `bgpd-sim --packed SOCKET`: many routers in one process. The protocol is in doc/packed-mode.md.
 */
#ifndef BGP_PACKED_PACKED_H
#define BGP_PACKED_PACKED_H

#include <rondo/base/api.h>

/* Whether the command line asks for it. */
bool bgp_packed_wanted(int argc, char **argv);
/* Runs it, and returns the exit status. */
int bgp_packed_main(int argc, char **argv);

#endif
