/*
 * An object finds its page by masking its address. The exception is the seed, a small heap block
 * that serves the first few objects, so that a nearly empty slab costs a few hundred bytes.
 * A page is handed out from its start, so memory is touched only as it is used.
 */
#include <rondo/base/slab.h>

#include <stdlib.h>

#include <rondo/base/log.h>

#include "lib/base/mem_private.h"

#define MAX_OBJECT_SIZE 4096
#define SEED_OBJECTS 8

void rd_slab_init(struct rd_slab *slab, struct rd_mtype *type, size_t object_size)
{
    rd_assert(object_size > 0 && object_size <= MAX_OBJECT_SIZE);
    *slab = (struct rd_slab){.type = type, .object_size = (object_size + 7) & ~(size_t)7};
}

#ifdef __SANITIZE_ADDRESS__

void *rd_slab_alloc(struct rd_slab *slab)
{
    slab->count++;
    return rd_alloc(slab->type, slab->object_size);
}

void rd_slab_free(struct rd_slab *slab, void *object)
{
    slab->count--;
    rd_free(slab->type, object);
}

#else

struct rd_slab_page {
    struct rd_slab_page *next, *prev; /* among the pages that have room */
    void **freed;
    uint16_t used, capacity;
    uint32_t touched; /* bytes of `objects` handed out so far */
    uint64_t objects[];
};

static void link_page(struct rd_slab *slab, struct rd_slab_page *page)
{
    page->prev = NULL;
    page->next = slab->partial;
    if (page->next)
        page->next->prev = page;
    slab->partial = page;
}

static void unlink_page(struct rd_slab *slab, struct rd_slab_page *page)
{
    if (page->next)
        page->next->prev = page->prev;
    *(page->prev ? &page->prev->next : &slab->partial) = page->next;
}

static size_t seed_size(const struct rd_slab *slab)
{
    return sizeof(struct rd_slab_page) + SEED_OBJECTS * slab->object_size;
}

static struct rd_slab_page *add_page(struct rd_slab *slab)
{
    struct rd_slab_page *page;
    size_t size = MEM_PAGE_SIZE;

    if (!slab->count) {
        size = seed_size(slab);
        while (!(page = slab->seed = malloc(size)))
            rd_mem_exhausted(slab->type, size);
    } else {
        page = slab->spare ? slab->spare : rd_page_alloc(slab->type);
        slab->spare = NULL;
    }
    *page = (struct rd_slab_page){.capacity = (size - sizeof(*page)) / slab->object_size};
    link_page(slab, page);
    return page;
}

void *rd_slab_alloc(struct rd_slab *slab)
{
    struct rd_slab_page *page = rd_likely(slab->partial) ? slab->partial : add_page(slab);
    void **object = page->freed;

    if (object) {
        page->freed = *object;
    } else {
        object = (void **)((char *)page->objects + page->touched);
        page->touched += slab->object_size;
    }
    if (++page->used == page->capacity)
        unlink_page(slab, page);
    slab->count++;
    mem_count(slab->type, slab->object_size, slab->object_size);
    return object;
}

/* One empty page is kept while the slab is in use, lest one object's coming and going map one. */
static void retire_page(struct rd_slab *slab, struct rd_slab_page *page)
{
    if (page != slab->seed) {
        unlink_page(slab, page);
        if (slab->spare)
            rd_page_free(slab->spare);
        slab->spare = page;
    }
    if (slab->count)
        return;
    if (slab->spare)
        rd_page_free(slab->spare);
    free(slab->seed);
    slab->partial = slab->spare = slab->seed = NULL;
}

void rd_slab_free(struct rd_slab *slab, void *object)
{
    uintptr_t address = (uintptr_t)object;
    struct rd_slab_page *page = address - (uintptr_t)slab->seed < seed_size(slab)
                                    ? slab->seed
                                    : (struct rd_slab_page *)(address & ~(MEM_PAGE_SIZE - 1));

    *(void **)object = page->freed;
    page->freed = object;
    slab->count--;
    mem_uncount(slab->type, slab->object_size);
    if (page->used-- == page->capacity)
        link_page(slab, page);
    if (rd_unlikely(!page->used))
        retire_page(slab, page);
}

#endif
