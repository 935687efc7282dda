/* Entries are only ever added, so looking one up takes no lock. Unused ones cost no memory. */
#include "lib/event/callbacks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include <rondo/base/log.h>

enum {
    MAX_CALLBACKS = 16384
};

struct event_callback event_callbacks[MAX_CALLBACKS];
_Atomic uint16_t event_callback_chains[1 << CALLBACK_CHAIN_BITS];
static uint16_t last_id;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void event_callbacks_lock(void)
{
    pthread_mutex_lock(&lock);
}

void event_callbacks_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint16_t event_callback_add(_Atomic uint16_t *chain, event_any_function *function,
                            event_any_function *key, const char *name)
{
    event_callbacks_lock();

    uint16_t id = event_callback_find(chain, function, key);

    if (!id) {
        rd_assert(function && last_id < MAX_CALLBACKS - 1);
        id = ++last_id;
        event_callbacks[id] = (struct event_callback){function, key, .next = atomic_load(chain)};
        /* A copy, since the caller's text goes away when its module is unloaded. */
        snprintf(event_callbacks[id].name, sizeof(event_callbacks[id].name), "%s",
                 name + (*name == '&'));
        atomic_store(chain, id);
    }
    event_callbacks_unlock();
    return id;
}
