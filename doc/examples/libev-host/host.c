/* A Rondo loop inside a libev program. libev does the waiting, and both kinds of watcher run. */
#include <ev.h>
#include <stdio.h>
#include <unistd.h>

#include <rondo/event/loop.h>

struct reader {
    struct event_loop *loop;
    struct event_watch watch;
    struct event_timer silence;
};

static int ends[2];

/* The host's own code. */
static void host_tick(struct ev_loop *host, ev_timer *timer, int events)
{
    static char ticks;

    (void)events;
    ticks++;
    if (write(ends[1], &ticks, 1) != 1 || ticks == 3)
        ev_timer_stop(host, timer);
}

static void reader_ready(struct event_watch *watch, unsigned ready)
{
    struct reader *reader = rd_container_of(watch, struct reader, watch);
    char tick;

    (void)ready;
    if (read(event_watch_fd(watch), &tick, 1) == 1)
        printf("rondo read tick %d from libev\n", tick);
    event_timer_start(reader->loop, &reader->silence, rd_msec(200));
}

static void reader_gives_up(struct event_timer *timer)
{
    struct reader *reader = rd_container_of(timer, struct reader, silence);

    printf("rondo timed out\n");
    event_watch_stop(reader->loop, &reader->watch);
}

int main(void)
{
    struct ev_loop *host = ev_default_loop(0);
    struct reader reader = {.loop = event_loop_new(&(struct event_loop_options){.host = host})};
    ev_timer tick;

    if (!reader.loop || pipe(ends) < 0)
        return 1;
    event_timer_init(&reader.silence, reader_gives_up);
    event_watch_init(&reader.watch, reader_ready, NULL);
    event_watch_start(reader.loop, &reader.watch, ends[0], EVENT_READABLE);
    ev_timer_init(&tick, host_tick, 0.01, 0.01);
    ev_timer_start(host, &tick);

    /* Returns when neither loop has work left. */
    ev_run(host, 0);
    event_loop_free(reader.loop);
    ev_loop_destroy(host);
    return 0;
}
