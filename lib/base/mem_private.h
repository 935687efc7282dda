/* What mem.c shares with the slabs and the hash table. */
#ifndef RONDO_BASE_MEM_PRIVATE_H
#define RONDO_BASE_MEM_PRIVATE_H

#include <rondo/base/mem.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define mem_single_threaded() rd_likely(__libc_single_threaded)
#else
#define mem_single_threaded() false
#endif

/* rd_mtype.size is 0 before the first allocation, then the size plus 1, or this. */
#define MEM_SIZE_VARIES SIZE_MAX
#define MEM_PAGE_SIZE ((size_t)32 << 10)

void rd_mem_count_shared(struct rd_mtype *type, size_t size, size_t usable);
/* An allocation has failed. This ends the process, unless another try is worth making. */
void rd_mem_exhausted(const struct rd_mtype *type, size_t size) __attribute__((cold));

/* Before a call into a library that does not survive a failed malloc(): sees that `size` is free.
 */
void mem_make_room(const struct rd_mtype *type, size_t size);

/* Both are called within an allocation, on any pthread, and must not allocate. */
struct mem_guard {
    void (*stop_soon)(void);   /* the reserve is being spent */
    void (*before_exit)(void); /* it was not enough */
};

/* Sets a reserve aside; or, with NULL, frees it. */
void mem_set_guard(const struct mem_guard *guard);

/* Counts an allocation. A process with one pthread pays for no atomic instruction. */
static inline void mem_count(struct rd_mtype *type, size_t size, size_t usable)
{
    if (!mem_single_threaded() || (type->size != size + 1 && type->size != MEM_SIZE_VARIES)) {
        rd_mem_count_shared(type, size, usable);
        return;
    }
    type->count++;
    type->bytes += usable;
    type->max_count = RD_MAX(type->max_count, type->count);
    type->max_bytes = RD_MAX(type->max_bytes, type->bytes);
}

static inline void mem_uncount(struct rd_mtype *type, size_t usable)
{
    if (mem_single_threaded()) {
        type->count--;
        type->bytes -= usable;
    } else {
        __atomic_fetch_sub(&type->count, 1, __ATOMIC_RELAXED);
        __atomic_fetch_sub(&type->bytes, usable, __ATOMIC_RELAXED);
    }
}

/*
 * MEM_PAGE_SIZE bytes, aligned to that size and uncounted; `type` is for the error
 * message. Freeing one gives its memory back to the system at once.
 */
void *rd_page_alloc(const struct rd_mtype *type);
void rd_page_free(void *page);

#endif
