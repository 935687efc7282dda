/* FRRouting's table of signal handlers, on <rondo/event/signals.h>. */
#ifndef RONDO_COMPAT_SIGEVENT_H
#define RONDO_COMPAT_SIGEVENT_H

#include <rondo/compat/frrevent.h>

RD_BEGIN_DECLS

struct frr_signal_t {
    int signal;
    void (*handler)(void);
};

/*
 * Has `loop` run the handlers between callbacks, in table order, and gives other signals the
 * defaults of event_signal_set_defaults(). The table is copied, and replaces any earlier one.
 */
void signal_init(struct event_loop *loop, int count, struct frr_signal_t table[]);

RD_END_DECLS

#endif
