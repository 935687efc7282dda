/* Counted memory. Every allocation names a type, which `show memory` reports. Any pthread may call.
 */
#ifndef RONDO_BASE_MEM_H
#define RONDO_BASE_MEM_H

#include <rondo/base/api.h>

RD_BEGIN_DECLS

/* Define one with RD_MTYPE. The counters are the library's: read them with rd_mtype_stats(). */
struct rd_mtype {
    const char *group;
    const char *name;
    struct rd_mtype *next;
    size_t count, max_count, bytes, max_bytes, size;
};

/* Defines a memory type for this file. It is listed from its first allocation on. */
#define RD_MTYPE(variable, group, name) \
    static struct rd_mtype variable = {group, name, NULL, 0, 0, 0, 0, 0}

/*
 * These never return NULL. When memory runs out they log the type and size, and exit; but under
 * rd_daemon_main() they first draw on a reserve, and the daemon stops as it does on SIGTERM.
 */
void *rd_alloc(struct rd_mtype *type, size_t size) __attribute__((malloc, returns_nonnull));
/* As rd_alloc(), zeroed. */
void *rd_zalloc(struct rd_mtype *type, size_t size) __attribute__((malloc, returns_nonnull));
/* Resizes `memory`, which may be NULL. */
void *rd_realloc(struct rd_mtype *type, void *memory, size_t size) __attribute__((returns_nonnull));
/* Copies a string. */
char *rd_strdup(struct rd_mtype *type, const char *text) __attribute__((malloc, returns_nonnull));
/* Frees `memory`, which may be NULL, under the type that allocated it. */
void rd_free(struct rd_mtype *type, void *memory);

/* Whether the daemon is stopping for want of memory. It should then take on no more work. */
bool rd_mem_ran_out(void);
/* Hands the heap's free pages back to the system. It takes milliseconds: call it rarely. */
void rd_mem_trim(void);

struct rd_mtype_stats {
    const char *group, *name;
    size_t count, max_count;
    size_t bytes, max_bytes; /* usable bytes, as the allocator reports them */
    size_t size;             /* the requested size, unless size_varies */
    bool size_varies;
};

/* Iterates over the types that have been used: pass NULL first; NULL comes back at the end. */
const struct rd_mtype *rd_mtype_next(const struct rd_mtype *previous);
/* Reads a type's counters. */
struct rd_mtype_stats rd_mtype_stats(const struct rd_mtype *type);
/* Allocations alive over all types: 0 after a clean shutdown. */
size_t rd_mem_outstanding(void);

RD_END_DECLS

#endif
