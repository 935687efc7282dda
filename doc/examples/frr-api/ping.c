/* A program written for FRR's event API: a timer sends three pings, and a read task takes them. */
#include "frrevent.h"

static struct event_loop *master;
static struct event *t_read, *t_ping;
static int ends[2], pings;

static void receive_ping(struct event *event)
{
    char number;

    if (read(EVENT_FD(event), &number, 1) != 1) {
        printf("peer closed\n");
        return;
    }
    printf("ping %d\n", number);
    /* A task runs once: to keep reading, schedule it again. */
    event_add_read(master, receive_ping, NULL, EVENT_FD(event), &t_read);
}

static void send_ping(struct event *event)
{
    char number = (char)++pings;

    (void)event;
    if (write(ends[1], &number, 1) == 1 && pings < 3)
        event_add_timer_msec(master, send_ping, NULL, 20, &t_ping);
    else
        close(ends[1]);
}

int main(void)
{
    struct event event;

    if (pipe(ends) < 0) {
        perror("pipe");
        return 1;
    }
    master = event_master_create("ping");
    printf("backend: %s\n", event_loop_backend_name(master));
    event_add_read(master, receive_ping, NULL, ends[0], &t_read);
    event_add_timer_msec(master, send_ping, NULL, 20, &t_ping);
    while (event_fetch(master, &event))
        event_call(&event);
    event_master_free(master);
    close(ends[0]);
    return 0;
}
