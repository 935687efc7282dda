/* The blocking half of file_input.h. */
#ifndef BGP_CORE_DECOMPRESS_H
#define BGP_CORE_DECOMPRESS_H

#include "bgpd-sim/core/file_input.h"

/* Writes the content of `file` to `sink`, and says how it ended: never BGP_INPUT_MORE. */
enum bgp_file_input_status bgp_decompress(int file, int sink, const char **problem);

#endif
