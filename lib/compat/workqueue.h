/* FRRouting's name for <rondo/event/work_queue.h>. */
#ifndef RONDO_COMPAT_WORKQUEUE_H
#define RONDO_COMPAT_WORKQUEUE_H

#include <rondo/compat/frrevent.h>
#include <rondo/event/work_queue.h>

#endif
