/*
 * Pages for slabs and hash tables. malloc neither aligns large blocks without waste nor returns
 * memory from the middle of its heap, so pages are cut from aligned chunks of 64. The first page
 * of a chunk holds its header, of which only one system page is ever touched.
 */
#include "lib/base/mem_private.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rondo/base/list.h>

#ifdef __SANITIZE_ADDRESS__

/* The leak checker does not look for pointers in mapped memory. */
void *rd_page_alloc(const struct rd_mtype *type)
{
    void *page;

    while (!(page = aligned_alloc(MEM_PAGE_SIZE, MEM_PAGE_SIZE)))
        rd_mem_exhausted(type, MEM_PAGE_SIZE);
    return page;
}

void rd_page_free(void *page)
{
    free(page);
}

#else

#include <unistd.h>

#define CHUNK_SIZE (64 * MEM_PAGE_SIZE)
/* With this many pages in use, one more will soon be full. */
#define MANY_PAGES 512
#define ALL_FREE (~(uint64_t)1)

struct chunk {
    struct rd_list link; /* on `roomy` while it has a free page */
    uint64_t free_pages;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rd_list roomy = {&roomy, &roomy};
static size_t pages_in_use;

static void add_chunk(const struct rd_mtype *type)
{
    char *mapped;

    while ((mapped = mmap(NULL, 2 * CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                          -1, 0)) == MAP_FAILED)
        rd_mem_exhausted(type, CHUNK_SIZE);

    /* The highest aligned place adjoins the previous chunk, so that their mappings merge. */
    size_t before = CHUNK_SIZE - (uintptr_t)mapped % CHUNK_SIZE;
    struct chunk *chunk = (struct chunk *)(mapped + before);

    munmap(mapped, before);
    if (before < CHUNK_SIZE)
        munmap(mapped + before + CHUNK_SIZE, CHUNK_SIZE - before);
    /* A huge page would make the first object cost 2 MiB. */
    madvise(chunk, CHUNK_SIZE, MADV_NOHUGEPAGE);
    chunk->free_pages = ALL_FREE;
    rd_list_append(&roomy, &chunk->link);
}

void *rd_page_alloc(const struct rd_mtype *type)
{
    pthread_mutex_lock(&lock);
    if (rd_list_empty(&roomy))
        add_chunk(type);

    struct chunk *chunk = rd_container_of(roomy.next, struct chunk, link);
    size_t index = __builtin_ctzll(chunk->free_pages);

    chunk->free_pages &= chunk->free_pages - 1;
    if (!chunk->free_pages)
        rd_list_remove(&chunk->link);

    char *page = (char *)chunk + index * MEM_PAGE_SIZE;
    bool many = ++pages_in_use > MANY_PAGES;

    pthread_mutex_unlock(&lock);
#ifdef MADV_POPULATE_WRITE
    /* One call costs less than a fault for each system page. */
    if (many)
        madvise(page, MEM_PAGE_SIZE, MADV_POPULATE_WRITE);
#endif
    return page;
}

void rd_page_free(void *page)
{
    size_t offset = (uintptr_t)page % CHUNK_SIZE;
    struct chunk *chunk = (struct chunk *)((char *)page - offset);

    /* Where a system page is larger than ours, this would wipe the neighbours too. */
    if ((size_t)getpagesize() <= MEM_PAGE_SIZE)
        madvise(page, MEM_PAGE_SIZE, MADV_DONTNEED);
    pthread_mutex_lock(&lock);
    pages_in_use--;
    if (!chunk->free_pages)
        rd_list_append(&roomy, &chunk->link);
    chunk->free_pages |= (uint64_t)1 << offset / MEM_PAGE_SIZE;
    /* The last chunk stays, so that one page coming and going maps nothing. */
    if (chunk->free_pages == ALL_FREE && roomy.next != roomy.prev) {
        rd_list_remove(&chunk->link);
        munmap(chunk, CHUNK_SIZE);
    }
    pthread_mutex_unlock(&lock);
}

#endif
