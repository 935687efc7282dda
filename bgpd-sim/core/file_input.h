/*
 * Reads a file that may be compressed (gzip, bzip2, xz, zstd, lz4, lzip or .Z, whatever its name)
 * in steps of bounded cost. A pthread decodes it, since one block of bzip2 would stall the loop.
 */
#ifndef BGP_CORE_FILE_INPUT_H
#define BGP_CORE_FILE_INPUT_H

#include <rondo/base/buf.h>

enum bgp_file_input_status {
    BGP_INPUT_MORE,
    BGP_INPUT_END,
    BGP_INPUT_CUT, /* the compressed stream stops short */
    BGP_INPUT_FAILED,
};

/* The problem of a file that could be read, but not decoded. */
#define BGP_INPUT_DAMAGED "its compressed data is damaged"

struct bgp_file_input;

/* NULL, with the reason in `problem`, unless `path` is a regular file that can be read. */
struct bgp_file_input *bgp_file_input_open(const char *path, const char **problem);
void bgp_file_input_close(struct bgp_file_input *input);
/*
 * Appends some bytes, or none after waiting a millisecond. With BGP_INPUT_FAILED it sets `problem`,
 * which outlasts the input.
 */
enum bgp_file_input_status bgp_file_input_read(struct bgp_file_input *input, struct rd_buf *out,
                                               const char **problem);

#endif
