/*
 * Numerous objects of one size, with no header each. Empty pages go back to the system, and an
 * empty slab holds nothing. Under AddressSanitizer each object is a heap block of its own.
 * A slab belongs to one pthread.
 */
#ifndef RONDO_BASE_SLAB_H
#define RONDO_BASE_SLAB_H

#include <rondo/base/mem.h>

RD_BEGIN_DECLS

struct rd_slab {
    struct rd_mtype *type;
    size_t object_size;
    size_t count; /* objects alive */
    struct rd_slab_page *partial, *spare, *seed;
};

/* Prepares a slab of 8-aligned objects of at most 4096 bytes. Allocates nothing. */
void rd_slab_init(struct rd_slab *slab, struct rd_mtype *type, size_t object_size);
/* An uninitialised object; never NULL. */
void *rd_slab_alloc(struct rd_slab *slab) __attribute__((malloc, returns_nonnull));
/* Returns an object to the slab it came from. */
void rd_slab_free(struct rd_slab *slab, void *object);

RD_END_DECLS

#endif
