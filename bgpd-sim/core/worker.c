#include "bgpd-sim/core/worker.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void *run_thread(void *argument)
{
    struct bgp_worker *worker = argument;

    worker->run(worker);
    return NULL;
}

static void worker_has_news(struct event_watch *watch, unsigned ready)
{
    struct bgp_worker *worker = rd_container_of(watch, struct bgp_worker, watch);
    eventfd_t count;

    eventfd_read(worker->wake_fd, &count);
    worker->on_news(worker);
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_puts(out, "worker pthread");
}

int bgp_worker_start(struct bgp_worker *worker, struct event_loop *loop, bgp_worker_call *run,
                     bgp_worker_call *on_news)
{
    sigset_t all, saved;

    *worker = (struct bgp_worker){.loop = loop, .run = run, .on_news = on_news};
    worker->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (worker->wake_fd < 0)
        return errno;
    /* Signals are the loop's; and blocked, SIGXFSZ and SIGPIPE become errors. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);

    int error = pthread_create(&worker->thread, NULL, run_thread, worker);

    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (error) {
        close(worker->wake_fd);
        return error;
    }
    event_watch_init(&worker->watch, worker_has_news, describe);
    event_watch_set_priority(loop, &worker->watch, EVENT_PRIORITY_LOW);
    event_watch_start(loop, &worker->watch, worker->wake_fd, EVENT_READABLE);
    return 0;
}

void bgp_worker_notify(struct bgp_worker *worker)
{
    eventfd_write(worker->wake_fd, 1);
}

void bgp_worker_join(struct bgp_worker *worker)
{
    pthread_join(worker->thread, NULL);
    event_watch_stop(worker->loop, &worker->watch);
    close(worker->wake_fd);
}
