/*
 * Appends to a file a chunk at a time, so that it is complete after each. gzip gets a further
 * member. bzip2 gets a further block in its one stream, because bgpdump stops at a stream's end.
 * The calls block, and those that return an int return 0 or an errno.
 */
#ifndef BGP_MRT_CHUNK_H
#define BGP_MRT_CHUNK_H

#include <sys/types.h>

#include <rondo/base/api.h>

/* This fits in one block of bzip2, whatever its run-length coding makes of it. */
#define MRT_CHUNK_BYTES 700000
/* What an append may overwrite: the end of a bzip2 stream, which is not aligned to bytes. */
#define MRT_TAIL_BYTES 11

enum bgp_mrt_packing {
    MRT_PLAIN,
    MRT_GZIP,
    MRT_BZIP2,
};

/* All that it takes to undo an append, even half of one. */
struct bgp_mrt_file_end {
    off_t size;
    uint8_t tail[MRT_TAIL_BYTES];
};

/* What a file's name asks for. */
enum bgp_mrt_packing bgp_mrt_packing_of(const char *path);
int bgp_mrt_write_at(int fd, const void *bytes, size_t size, off_t offset);
int bgp_mrt_find_end(int fd, struct bgp_mrt_file_end *end);
int bgp_mrt_restore_end(int fd, const struct bgp_mrt_file_end *end);
/* Whether a bzip2 file is empty, or begins and ends as a stream that can take our blocks. */
bool bgp_mrt_bzip2_is_open_ended(int fd);
/* Appends at most MRT_CHUNK_BYTES, or nothing if it fails. */
int bgp_mrt_append(int fd, enum bgp_mrt_packing packing, const uint8_t *bytes, size_t size);

#endif
