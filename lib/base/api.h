/* Macros that every public header uses. */
#ifndef RONDO_BASE_API_H
#define RONDO_BASE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Declarations between these two are exported from the library, with C linkage. */
#ifdef __cplusplus
#define RD_BEGIN_DECLS \
    extern "C" {       \
    _Pragma("GCC visibility push(default)")
#define RD_END_DECLS              \
    _Pragma("GCC visibility pop") \
    }
#else
#define RD_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define RD_END_DECLS _Pragma("GCC visibility pop")
#endif

/* The structure of `type` that holds `pointer` as its `member`. */
#define rd_container_of(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define RD_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* These two evaluate an argument twice. */
#define RD_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RD_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RD_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define rd_likely(condition) __builtin_expect(!!(condition), 1)
#define rd_unlikely(condition) __builtin_expect(!!(condition), 0)

/* Asks for every cache line of an object, which need not exist. */
static inline void rd_prefetch(const void *object, size_t size)
{
    for (uintptr_t at = (uintptr_t)object & ~(uintptr_t)63; at < (uintptr_t)object + size; at += 64)
        __builtin_prefetch((const void *)at);
}

#endif
