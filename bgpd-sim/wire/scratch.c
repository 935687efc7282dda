#include "bgpd-sim/wire/scratch.h"

#include <rondo/base/mem.h>

#define BLOCK_SIZE 4096

RD_MTYPE(scratch_memory, "bgpd", "Scratch space");

struct bgp_scratch_block {
    struct bgp_scratch_block *previous;
    size_t start, size; /* its span of `used` */
    uint8_t bytes[];
};

void *bgp_scratch_alloc(struct bgp_scratch *scratch, size_t size)
{
    struct bgp_scratch_block *block = scratch->block;

    size = (size + 7) & ~(size_t)7;
    if (!block || scratch->used + size > block->start + block->size) {
        size_t room = RD_MAX(size, BLOCK_SIZE);

        block = rd_alloc(&scratch_memory, sizeof(*block) + room);
        *block = (struct bgp_scratch_block){scratch->block, scratch->used, room};
        scratch->block = block;
    }
    scratch->used += size;
    return block->bytes + (scratch->used - size - block->start);
}

static void free_newest_block(struct bgp_scratch *scratch)
{
    struct bgp_scratch_block *block = scratch->block;

    scratch->block = block->previous;
    rd_free(&scratch_memory, block);
}

void bgp_scratch_rewind(struct bgp_scratch *scratch, size_t used)
{
    while (scratch->block && scratch->block->previous && scratch->block->start >= used)
        free_newest_block(scratch);
    scratch->used = used;
}

void bgp_scratch_free(struct bgp_scratch *scratch)
{
    while (scratch->block)
        free_newest_block(scratch);
    scratch->used = 0;
}
