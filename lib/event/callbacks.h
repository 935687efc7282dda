/*
 * Every callback that the process has used, interned under a small number. A handle holds the
 * number instead of a pointer and a name, and a loop's statistics are an array indexed by it.
 */
#ifndef RONDO_EVENT_CALLBACKS_H
#define RONDO_EVENT_CALLBACKS_H

#include <stdatomic.h>

#include <rondo/base/api.h>

enum {
    CALLBACK_CHAIN_BITS = 9
};

typedef void event_any_function(void);

/* Immutable once published. */
struct event_callback {
    event_any_function *function;
    event_any_function *key;
    char name[46];
    uint16_t next; /* in its hash chain; 0 ends it */
};

extern struct event_callback event_callbacks[] __attribute__((visibility("hidden")));
extern _Atomic uint16_t event_callback_chains[] __attribute__((visibility("hidden")));

static inline uint16_t event_callback_find(_Atomic uint16_t *chain, event_any_function *function,
                                           event_any_function *key)
{
    uint16_t id = atomic_load_explicit(chain, memory_order_acquire);

    while (id && (event_callbacks[id].key != key || event_callbacks[id].function != function))
        id = event_callbacks[id].next;
    return id;
}

uint16_t event_callback_add(_Atomic uint16_t *chain, event_any_function *function,
                            event_any_function *key, const char *name) __attribute__((cold));

/*
 * The number, never 0, of a callback. A wrapper gets a number for each function that it wraps by
 * passing that as `key`; otherwise `key` is `function`. Any pthread may call.
 */
static inline uint16_t event_callback_intern(event_any_function *function, event_any_function *key,
                                             const char *name)
{
    _Atomic uint16_t *chain =
        &event_callback_chains[(uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15 >>
                               (64 - CALLBACK_CHAIN_BITS)];
    uint16_t id = event_callback_find(chain, function, key);

    return rd_likely(id) ? id : event_callback_add(chain, function, key, name);
}
#define event_callback_id(function, name) \
    event_callback_intern((event_any_function *)(function), (event_any_function *)(function), name)

/* Hold and release the table across fork(). */
void event_callbacks_lock(void);
void event_callbacks_unlock(void);

#endif
