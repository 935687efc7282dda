/*
 * Running out of memory. An allocation cannot fail, and in the middle of one nothing can be shut
 * down. So a daemon keeps a reserve, mapped but untouched: giving it up lets the allocation succeed
 * after all, and leaves room for an ordinary stop once the callback has returned.
 */
#include "lib/base/mem_private.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rondo/base/log.h>

#define RESERVE_SIZE ((size_t)8 << 20)
/* malloc() maps a block this large; and once that is freed, keeps all such blocks in its heap. */
#define MMAP_THRESHOLD ((size_t)128 << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct mem_guard *guard;
static void *reserve = MAP_FAILED;
static bool ran_out; /* read without the lock */

static void *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void release_reserve(void)
{
    if (reserve != MAP_FAILED)
        munmap(reserve, RESERVE_SIZE);
    reserve = MAP_FAILED;
}

void mem_set_guard(const struct mem_guard *new_guard)
{
    pthread_mutex_lock(&lock);
    release_reserve();
    guard = new_guard;
    if (guard)
        reserve = map(RESERVE_SIZE);
    pthread_mutex_unlock(&lock);
}

bool rd_mem_ran_out(void)
{
    return __atomic_load_n(&ran_out, __ATOMIC_RELAXED);
}

void rd_mem_exhausted(const struct rd_mtype *type, size_t size)
{
    /* Several pthreads may fail at the same moment, and the reserve is for them all. */
    static __thread bool has_retried;

    pthread_mutex_lock(&lock);
    release_reserve();
    if (!guard || has_retried) {
        rd_log(LOG_CRIT, "out of memory: cannot allocate %zu bytes for %s; exiting at once", size,
               type->name);
        if (guard)
            guard->before_exit();
        _exit(EXIT_FAILURE);
    }
    has_retried = true;
    if (!__atomic_exchange_n(&ran_out, true, __ATOMIC_RELAXED)) {
        rd_log(LOG_CRIT, "out of memory: cannot allocate %zu bytes for %s; stopping", size,
               type->name);
        guard->stop_soon();
    }
    pthread_mutex_unlock(&lock);
}

static bool has_room(size_t size)
{
    if (size >= MMAP_THRESHOLD) {
        void *mapped = map(size);

        return mapped != MAP_FAILED && !munmap(mapped, size);
    }

    void *volatile block = malloc(size);
    bool found = block;

    free(block);
    return found;
}

void mem_make_room(const struct rd_mtype *type, size_t size)
{
    while (!has_room(size))
        rd_mem_exhausted(type, size);
}
