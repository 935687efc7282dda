/* An arena for what lives no longer than one message or one route's trip through a policy. */
#ifndef BGP_WIRE_SCRATCH_H
#define BGP_WIRE_SCRATCH_H

#include <rondo/base/api.h>

/* All zeroes is an empty one. */
struct bgp_scratch {
    struct bgp_scratch_block *block;
    size_t used; /* over all blocks: save it, and rewind to it later */
};

/* 8-aligned bytes that stay where they are until the arena is rewound past them. */
void *bgp_scratch_alloc(struct bgp_scratch *scratch, size_t size);
/* Gives back all that was allocated since `used` had this value. */
void bgp_scratch_rewind(struct bgp_scratch *scratch, size_t used);
void bgp_scratch_free(struct bgp_scratch *scratch);

#endif
