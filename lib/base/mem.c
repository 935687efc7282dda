/* Counted memory: malloc, plus counters that live in each type. */
#include "lib/base/mem_private.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define load(counter) __atomic_load_n(counter, __ATOMIC_RELAXED)

static struct rd_mtype *used_types;

static void list_type(struct rd_mtype *type)
{
    type->next = load(&used_types);
    while (!__atomic_compare_exchange_n(&used_types, &type->next, type, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

static void note_size(struct rd_mtype *type, size_t size)
{
    size_t known = load(&type->size);

    if (!known && __atomic_compare_exchange_n(&type->size, &known, size + 1, false,
                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        list_type(type);
    else if (known != size + 1 && known != MEM_SIZE_VARIES)
        __atomic_store_n(&type->size, MEM_SIZE_VARIES, __ATOMIC_RELAXED);
}

static void add_to(size_t *counter, size_t *peak, size_t amount)
{
    size_t value = __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
    size_t known = load(peak);

    while (known < value && !__atomic_compare_exchange_n(peak, &known, value, false,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

void rd_mem_count_shared(struct rd_mtype *type, size_t size, size_t usable)
{
    note_size(type, size);
    add_to(&type->count, &type->max_count, 1);
    add_to(&type->bytes, &type->max_bytes, usable);
}

static void *counted(struct rd_mtype *type, void *memory, size_t size)
{
    mem_count(type, size, malloc_usable_size(memory));
    return memory;
}

void *rd_alloc(struct rd_mtype *type, size_t size)
{
    void *memory;

    while (rd_unlikely(!(memory = malloc(size ? size : 1))))
        rd_mem_exhausted(type, size);
    return counted(type, memory, size);
}

void *rd_zalloc(struct rd_mtype *type, size_t size)
{
    void *memory;

    while (rd_unlikely(!(memory = calloc(1, size ? size : 1))))
        rd_mem_exhausted(type, size);
    return counted(type, memory, size);
}

void *rd_realloc(struct rd_mtype *type, void *memory, size_t size)
{
    void *resized;

    if (memory)
        mem_uncount(type, malloc_usable_size(memory));
    while (rd_unlikely(!(resized = realloc(memory, size ? size : 1))))
        rd_mem_exhausted(type, size);
    return counted(type, resized, size);
}

char *rd_strdup(struct rd_mtype *type, const char *text)
{
    size_t size = strlen(text) + 1;

    return memcpy(rd_alloc(type, size), text, size);
}

void rd_free(struct rd_mtype *type, void *memory)
{
    if (!memory)
        return;
    mem_uncount(type, malloc_usable_size(memory));
    free(memory);
}

const struct rd_mtype *rd_mtype_next(const struct rd_mtype *previous)
{
    return previous ? previous->next : __atomic_load_n(&used_types, __ATOMIC_ACQUIRE);
}

struct rd_mtype_stats rd_mtype_stats(const struct rd_mtype *type)
{
    size_t size = load(&type->size);

    return (struct rd_mtype_stats){
        .group = type->group,
        .name = type->name,
        .count = load(&type->count),
        .max_count = load(&type->max_count),
        .bytes = load(&type->bytes),
        .max_bytes = load(&type->max_bytes),
        .size = size && size != MEM_SIZE_VARIES ? size - 1 : 0,
        .size_varies = size == MEM_SIZE_VARIES,
    };
}

size_t rd_mem_outstanding(void)
{
    size_t count = 0;

    for (const struct rd_mtype *type = rd_mtype_next(NULL); type; type = rd_mtype_next(type))
        count += load(&type->count);
    return count;
}

void rd_mem_trim(void)
{
    malloc_trim(0);
}
