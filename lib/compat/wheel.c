/*
 * Time is counted in ticks of period/slots from the wheel's creation, and tick T runs slot
 * T % slots, so lateness does not add up. One task waits for the next tick that has items.
 */
#include <rondo/base/hash.h>
#include <rondo/base/mem.h>
#include <rondo/compat/wheel.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_wheel, "event", "Timer wheel");
RD_MTYPE(mt_member, "event", "Timer wheel item");

struct member {
    struct rd_hash_node by_item;
    struct rd_list link;
    void *item;
};

struct timer_wheel {
    struct event_loop *loop;
    unsigned (*key)(const void *item);
    void (*run)(void *item);
    int64_t origin, tick_length;
    int64_t tick; /* the one that `task` waits for, or that is running */
    struct event *task;
    struct rd_hash *members;
    bool running, doomed;
    int64_t slot_count;
    struct rd_list slots[];
};

struct timer_wheel *wheel_init(struct event_loop *loop, int period_msec, size_t slots,
                               unsigned (*key)(const void *item), void (*run)(void *item),
                               const char *name)
{
    if (period_msec <= 0 || slots == 0 || slots > (size_t)rd_msec(period_msec).ns) {
        rd_log_error("timer wheel %s cannot divide %d ms into %zu slots", name ? name : "",
                     period_msec, slots);
        abort();
    }

    struct timer_wheel *wheel =
        rd_zalloc(&mt_wheel, sizeof(*wheel) + slots * sizeof(struct rd_list));

    wheel->loop = loop;
    wheel->key = key;
    wheel->run = run;
    wheel->slot_count = (int64_t)slots;
    wheel->origin = loop_exact_now(loop);
    wheel->tick_length = rd_msec(period_msec).ns / wheel->slot_count;
    wheel->members = rd_hash_new("Timer wheel items");
    for (size_t i = 0; i < slots; i++)
        rd_list_init(&wheel->slots[i]);
    return wheel;
}

static void remove_member(struct timer_wheel *wheel, struct member *member)
{
    rd_hash_remove(wheel->members, &member->by_item);
    rd_list_remove(&member->link);
    rd_free(&mt_member, member);
}

void wheel_delete(struct timer_wheel *wheel)
{
    if (wheel->running) {
        wheel->doomed = true;
        return;
    }
    for (int64_t i = 0; i < wheel->slot_count; i++) {
        rd_list_for_each_safe (node, &wheel->slots[i])
            remove_member(wheel, rd_container_of(node, struct member, link));
    }
    event_cancel(&wheel->task);
    rd_hash_free(wheel->members);
    rd_free(&mt_wheel, wheel);
}

static int64_t current_tick(const struct timer_wheel *wheel)
{
    return (loop_exact_now(wheel->loop) - wheel->origin) / wheel->tick_length;
}

static event_task_callback wheel_turn;

static void wait_for(struct timer_wheel *wheel, int64_t tick)
{
    int64_t delay = wheel->origin + tick * wheel->tick_length - loop_exact_now(wheel->loop);
    struct timeval usec;

    rd_usec_to_timeval((delay + 999) / 1000, &usec);
    wheel->tick = tick;
    event_cancel(&wheel->task);
    event_add_timer_tv(wheel->loop, wheel_turn, wheel, &usec, &wheel->task);
}

static void run_slot(struct timer_wheel *wheel, struct rd_list *slot)
{
    struct rd_list turn;

    rd_list_init(&turn);
    event_splice(&turn, slot);
    wheel->running = true;
    while (!rd_list_empty(&turn) && !wheel->doomed) {
        struct member *member = rd_container_of(turn.next, struct member, link);

        rd_list_remove(&member->link);
        rd_list_append(slot, &member->link);
        wheel->run(member->item);
    }
    wheel->running = false;
    event_splice(slot, &turn);
}

static void wheel_turn(struct event *task)
{
    struct timer_wheel *wheel = EVENT_ARG(task);

    run_slot(wheel, &wheel->slots[wheel->tick % wheel->slot_count]);
    if (wheel->doomed) {
        wheel_delete(wheel);
    } else if (rd_hash_count(wheel->members)) {
        /* After a stall, whole periods are skipped rather than made up. */
        int64_t periods_behind = (current_tick(wheel) - wheel->tick) / wheel->slot_count;
        int64_t tick = wheel->tick + periods_behind * wheel->slot_count + 1;

        while (rd_list_empty(&wheel->slots[tick % wheel->slot_count]))
            tick++;
        wait_for(wheel, tick);
    }
}

static uint32_t hash_of(const struct timer_wheel *wheel, void *item)
{
    return rd_hash_bytes(wheel->members, &item, sizeof(item));
}

static struct member *find_member(const struct timer_wheel *wheel, void *item)
{
    struct rd_hash_node *node = rd_hash_first(wheel->members, hash_of(wheel, item));

    while (node && rd_container_of(node, struct member, by_item)->item != item)
        node = rd_hash_next(node);
    return node ? rd_container_of(node, struct member, by_item) : NULL;
}

int wheel_add_item(struct timer_wheel *wheel, void *item)
{
    if (find_member(wheel, item))
        return 0;

    struct member *member = rd_alloc(&mt_member, sizeof(*member));
    int64_t slot = wheel->key(item) % wheel->slot_count;
    int64_t next = current_tick(wheel) + 1;
    int64_t tick = next + (slot - next % wheel->slot_count + wheel->slot_count) % wheel->slot_count;

    member->item = item;
    rd_hash_insert(wheel->members, &member->by_item, hash_of(wheel, item));
    rd_list_append(&wheel->slots[slot], &member->link);
    if (!wheel->running && (!wheel->task || tick < wheel->tick))
        wait_for(wheel, tick);
    return 0;
}

int wheel_remove_item(struct timer_wheel *wheel, void *item)
{
    struct member *member = find_member(wheel, item);

    if (member)
        remove_member(wheel, member);
    if (!rd_hash_count(wheel->members))
        event_cancel(&wheel->task);
    return 0;
}
