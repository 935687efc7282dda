/* The blocking half of input.h. */
#ifndef BGP_MRT_DECODE_H
#define BGP_MRT_DECODE_H

#include "bgpd-sim/mrt/input.h"

/* Writes the content of `file` to `sink`, and says how it ended: never MRT_INPUT_MORE. */
enum bgp_mrt_input_status bgp_mrt_decode(int file, int sink, const char **problem);

#endif
