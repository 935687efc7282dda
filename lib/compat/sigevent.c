/* Each entry of the table becomes a signal handle. */
#include <rondo/compat/sigevent.h>

#include "lib/event/loop_private.h"

static struct entry {
    struct event_signal handle;
    void (*handler)(void);
} entries[NSIG];

static void call_handler(struct event_signal *handle)
{
    struct entry *entry = rd_container_of(handle, struct entry, handle);

    if (entry->handler)
        entry->handler();
}

void signal_init(struct event_loop *loop, int count, struct frr_signal_t table[])
{
    rd_assert(count <= NSIG);
    signals_stop_matching(call_handler);
    for (int i = 0; i < count; i++) {
        entries[i].handler = table[i].handler;
        event_signal_start(loop, &entries[i].handle, table[i].signal, call_handler);
    }
    event_signal_set_defaults();
}
