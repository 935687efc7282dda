/*
 * Other pthreads never touch a loop's state. They leave tasks and requests here, under a lock, and
 * ring an eventfd. The owner looks at one flag, and takes the lock only when that is set.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "lib/event/loop_private.h"

struct request {
    struct rd_list link;
    void (*function)(struct event_loop *, void *);
    void *context;
    bool done;
};

static void describe_doorbell(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, "signals and other pthreads");
}

static void event_loop_doorbell(struct event_watch *watch, unsigned ready)
{
    struct event_loop *loop = rd_container_of(watch, struct event_loop, inbox.doorbell);
    eventfd_t count;

    eventfd_read(watch->fd, &count);
    /* What rang since the round began would otherwise be left with nothing to end the next wait. */
    loop_serve_interrupts(loop);
}

static int open_doorbell(void)
{
    return eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
}

bool inbox_open(struct event_loop *loop)
{
    struct loop_inbox *inbox = &loop->inbox;
    int fd = open_doorbell();

    if (fd < 0)
        return false;
    pthread_mutex_init(&inbox->lock, NULL);
    pthread_cond_init(&inbox->served, NULL);
    rd_list_init(&inbox->tasks);
    rd_list_init(&inbox->requests);
    event_watch_init(&inbox->doorbell, event_loop_doorbell, describe_doorbell);
    event_watch_set_priority(loop, &inbox->doorbell, EVENT_PRIORITY_LOW);
    event_watch_start(loop, &inbox->doorbell, fd, EVENT_READABLE);
    return true;
}

void inbox_close(struct event_loop *loop)
{
    close(loop->inbox.doorbell.fd);
    pthread_cond_destroy(&loop->inbox.served);
    pthread_mutex_destroy(&loop->inbox.lock);
}

void inbox_after_fork(struct event_loop *loop)
{
    struct loop_inbox *inbox = &loop->inbox;

    /* The pthreads that were waiting stayed with the parent. */
    rd_list_init(&inbox->requests);
    pthread_cond_init(&inbox->served, NULL);
    close(inbox->doorbell.fd);

    /* The number stays, since the signal handler knows it. */
    int fd = open_doorbell();

    if (fd != inbox->doorbell.fd) {
        rd_assert(dup3(fd, inbox->doorbell.fd, O_CLOEXEC) >= 0);
        close(fd);
    }
}

void inbox_ring(struct event_loop *loop)
{
    if (!atomic_exchange(&loop->inbox.has_mail, true))
        eventfd_write(loop->inbox.doorbell.fd, 1);
}

static void schedule_posted(struct event_loop *loop)
{
    while (!rd_list_empty(&loop->inbox.tasks)) {
        struct rd_list *node = loop->inbox.tasks.next;

        event_unlink(node);
        task_schedule(loop, rd_container_of(node, struct event, core.link));
    }
}

void inbox_take_tasks(struct event_loop *loop)
{
    pthread_mutex_lock(&loop->inbox.lock);
    schedule_posted(loop);
    pthread_mutex_unlock(&loop->inbox.lock);
}

void inbox_serve(struct event_loop *loop)
{
    struct loop_inbox *inbox = &loop->inbox;

    pthread_mutex_lock(&inbox->lock);
    inbox->has_mail = false;
    schedule_posted(loop);
    while (!rd_list_empty(&inbox->requests)) {
        struct request *request = rd_container_of(inbox->requests.next, struct request, link);

        rd_list_remove(&request->link);
        pthread_mutex_unlock(&inbox->lock);
        request->function(loop, request->context);
        pthread_mutex_lock(&inbox->lock);
        request->done = true;
        pthread_cond_broadcast(&inbox->served);
    }
    pthread_mutex_unlock(&inbox->lock);
}

bool inbox_call(struct event_loop *loop, void (*function)(struct event_loop *, void *),
                void *context, int64_t patience)
{
    struct loop_inbox *inbox = &loop->inbox;
    struct request request = {.function = function, .context = context};
    int64_t deadline = loop_deadline(rd_monotonic().ns, patience);
    struct timespec until = {deadline / rd_seconds(1).ns, deadline % rd_seconds(1).ns};

    pthread_mutex_lock(&inbox->lock);
    rd_list_append(&inbox->requests, &request.link);
    inbox_ring(loop);
    while (!request.done) {
        bool begun = rd_list_empty(&request.link);

        if (begun || patience == EVENT_NEVER)
            pthread_cond_wait(&inbox->served, &inbox->lock);
        else if (rd_monotonic().ns < deadline)
            pthread_cond_clockwait(&inbox->served, &inbox->lock, CLOCK_MONOTONIC, &until);
        else
            break;
    }
    rd_list_remove(&request.link);
    pthread_mutex_unlock(&inbox->lock);
    return request.done;
}
