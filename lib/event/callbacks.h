/*
 * Every callback that the process has used, interned under a small number. A handle holds the
 * number instead of a pointer and a name, and a loop's statistics are an array indexed by it.
 */
#ifndef RONDO_EVENT_CALLBACKS_H
#define RONDO_EVENT_CALLBACKS_H

#include <rondo/base/api.h>

typedef void event_any_function(void);

/* Immutable once published. */
struct event_callback {
    event_any_function *function;
    event_any_function *key;
    char name[46];
    uint16_t next; /* in its hash chain; 0 ends it */
};

extern struct event_callback event_callbacks[] __attribute__((visibility("hidden")));

/*
 * The number, never 0, of a callback. A wrapper gets a number for each function that it wraps by
 * passing that as `key`; otherwise `key` is `function`. Any pthread may call.
 */
uint16_t event_callback_intern(event_any_function *function, event_any_function *key,
                               const char *name);
#define event_callback_id(function, name) \
    event_callback_intern((event_any_function *)(function), (event_any_function *)(function), name)

/* Hold and release the table across fork(). */
void event_callbacks_lock(void);
void event_callbacks_unlock(void);

#endif
