/* FRRouting's event API under the names of 9.0 and later. <rondo/event/task.h> documents it. */
#ifndef RONDO_COMPAT_FRREVENT_H
#define RONDO_COMPAT_FRREVENT_H

/* FRR's own header brings these in, and programs rely on that. */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rondo/compat/monotime.h>
#include <rondo/event/task.h>

/* Makes `owner` the pthread that runs the loop. */
static inline void frr_event_loop_set_pthread_owner(struct event_loop *loop, pthread_t owner)
{
    event_loop_set_owner(loop, owner);
}

#endif
