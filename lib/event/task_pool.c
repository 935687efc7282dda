/*
 * Tasks come from the heap, through a short list of spares. A crowd of timers is another matter:
 * restarting one at random is all cache and TLB misses. So timers beyond TASK_CROWD lie in huge
 * pages, and a directory of those pages lets event_cancel() find the loop from the address alone,
 * and leave the task to arrive in the cache while the caller goes on.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_task, "event", "Task");
RD_MTYPE(mt_page, "event", "Timer task page");

enum {
    MAX_SPARES = 256,
    PAGE_BITS = 21,
    PAGE_BYTES = 1 << PAGE_BITS,
    DIRECTORY_SIZE = 1024
};

struct task_page {
    struct task_page *next;
    _Alignas(64) struct event tasks[];
};

/* A page whose entry is taken is simply not listed. */
static struct directory_entry {
    _Atomic uintptr_t page;
    struct event_loop *loop;
} directory[DIRECTORY_SIZE];

static struct directory_entry *entry_for(const void *address)
{
    return &directory[((uintptr_t)address >> PAGE_BITS) % DIRECTORY_SIZE];
}

struct event_loop *task_paged_loop(const struct event *task)
{
    struct directory_entry *entry = entry_for(task);
    uintptr_t page = (uintptr_t)task >> PAGE_BITS << PAGE_BITS;

    return atomic_load_explicit(&entry->page, memory_order_relaxed) == page ? entry->loop : NULL;
}

struct event *task_alloc_shared(void)
{
    struct event *task = rd_alloc(&mt_task, sizeof(*task));

    task->paged = false;
    return task;
}

void task_free_shared(struct event *task)
{
    rd_free(&mt_task, task);
}

static __attribute__((cold)) void add_page(struct event_loop *loop)
{
    struct task_pool *pool = &loop->task_pool;
    struct task_page *page;
    uintptr_t vacant = 0;

    while (!(page = aligned_alloc(PAGE_BYTES, PAGE_BYTES)))
        rd_mem_exhausted(&mt_page, PAGE_BYTES);
    madvise(page, PAGE_BYTES, MADV_HUGEPAGE);
    mem_count(&mt_page, PAGE_BYTES, PAGE_BYTES);
    page->next = pool->pages;
    pool->pages = page;
    pool->fresh = page->tasks;
    pool->fresh_end = page->tasks + (PAGE_BYTES - sizeof(*page)) / sizeof(*page->tasks);
    if (atomic_compare_exchange_strong(&entry_for(page)->page, &vacant, (uintptr_t)page))
        entry_for(page)->loop = loop;
}

static void free_pages(struct task_pool *pool)
{
    while (pool->pages) {
        struct task_page *page = pool->pages;
        uintptr_t listed = (uintptr_t)page;

        pool->pages = page->next;
        atomic_compare_exchange_strong(&entry_for(page)->page, &listed, 0);
        mem_uncount(&mt_page, PAGE_BYTES);
        free(page);
    }
    pool->page_spare = pool->fresh = pool->fresh_end = NULL;
}

static struct event *pop(struct event **list)
{
    struct event *task = *list;

    *list = task->arg;
    return task;
}

static void push(struct event **list, struct event *task)
{
    task->arg = *list;
    *list = task;
}

struct event *task_alloc(struct event_loop *loop, bool is_timer)
{
    struct task_pool *pool = &loop->task_pool;

    if (is_timer && loop->task_timers >= TASK_CROWD) {
        pool->paged_count++;
        if (pool->page_spare)
            return pop(&pool->page_spare);
        if (pool->fresh == pool->fresh_end)
            add_page(loop);
        pool->fresh->paged = true;
        return pool->fresh++;
    }
    if (!pool->spare)
        return task_alloc_shared();
    pool->spare_count--;
    return pop(&pool->spare);
}

void task_recycle(struct event_loop *loop, struct event *task)
{
    struct task_pool *pool = &loop->task_pool;

    if (task->paged) {
        push(&pool->page_spare, task);
        pool->paged_count--;
    } else if (pool->spare_count < MAX_SPARES) {
        push(&pool->spare, task);
        pool->spare_count++;
    } else {
        task_free_shared(task);
    }
    if (rd_unlikely(pool->pages && !pool->paged_count && loop->task_timers < TASK_CROWD / 2))
        free_pages(pool);
}

void task_pool_free(struct task_pool *pool)
{
    free_pages(pool);
    while (pool->spare)
        task_free_shared(pop(&pool->spare));
}
