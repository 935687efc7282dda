/*
 * Signals, delivered as callbacks between the others. Repeats merge; one that lands just before the
 * wait still ends it. One loop of a process serves them all, and they do not keep it running.
 */
#ifndef RONDO_EVENT_SIGNALS_H
#define RONDO_EVENT_SIGNALS_H

#include <rondo/base/list.h>

RD_BEGIN_DECLS

struct event_loop;
struct event_signal;

typedef void event_signal_callback(struct event_signal *handle);

/* Only `number` may be read. All zeroes may be stopped. */
struct event_signal {
    struct rd_list link;
    event_signal_callback *callback;
    int number;
    bool due;
};

/* Calls `callback` after signal `number` arrives. Handles that are due run in the order started. */
void event_signal_start(struct event_loop *loop, struct event_signal *handle, int number,
                        event_signal_callback *callback);
/* Stops the handle. The last one for a signal restores what it did before. Harmless twice. */
void event_signal_stop(struct event_loop *loop, struct event_signal *handle);
/*
 * Sets a daemon's defaults for the signals that have no handler yet: SIGPIPE is ignored; SEGV, BUS,
 * ILL, FPE, ABRT and QUIT print a backtrace and kill; HUP, INT, TERM, ALRM, USR1 and USR2 log and
 * exit.
 */
void event_signal_set_defaults(void);

RD_END_DECLS

#endif
