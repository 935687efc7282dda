/* FRRouting's timer wheel: each item is run once a period, and the items are spread over it. */
#ifndef RONDO_COMPAT_WHEEL_H
#define RONDO_COMPAT_WHEEL_H

#include <rondo/compat/frrevent.h>

RD_BEGIN_DECLS

struct timer_wheel;

/* An item sits in slot `key(item) % slots`. The statistics list the wheel's timer as wheel_turn. */
struct timer_wheel *wheel_init(struct event_loop *loop, int period_msec, size_t slots,
                               unsigned (*key)(const void *item), void (*run)(void *item),
                               const char *name);
/* Frees the wheel but not its items. `run` may call any of these three. */
void wheel_delete(struct timer_wheel *wheel);
/* Both return 0. Adding an item twice, or removing one that is absent, does nothing. */
int wheel_add_item(struct timer_wheel *wheel, void *item);
int wheel_remove_item(struct timer_wheel *wheel, void *item);

RD_END_DECLS

#endif
