/* Reads a plain, gzip or bzip2 file, which it tells by content, in steps of bounded cost. */
#ifndef BGP_MRT_INPUT_H
#define BGP_MRT_INPUT_H

#include <rondo/base/buf.h>

enum bgp_mrt_input_status {
    MRT_INPUT_MORE,
    MRT_INPUT_END,
    MRT_INPUT_CUT, /* the compressed stream stops short */
    MRT_INPUT_FAILED,
};

struct bgp_mrt_input;

/* NULL, with the reason in `problem`, unless `path` is a regular file that can be read. */
struct bgp_mrt_input *bgp_mrt_input_open(const char *path, const char **problem);
void bgp_mrt_input_close(struct bgp_mrt_input *input);
/* Appends some bytes, or perhaps none. With MRT_INPUT_FAILED it sets `problem`. */
enum bgp_mrt_input_status bgp_mrt_input_read(struct bgp_mrt_input *input, struct rd_buf *out,
                                             const char **problem);

#endif
