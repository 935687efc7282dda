/* A loop belongs to its frr_pthread while that runs, and otherwise to whoever made or stopped it.
 */
#include <rondo/base/mem.h>
#include <rondo/compat/frr_pthread.h>

#include "lib/event/loop_private.h"

RD_MTYPE(mt_pthread, "event", "Pthread");
RD_MTYPE(mt_name, "event", "Pthread name");

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct rd_list pthreads = {&pthreads, &pthreads};

static void *serve_loop(void *argument)
{
    struct frr_pthread *fpt = argument;
    struct event task;

    fpt->master->keep_alive = true;
    frr_pthread_notify_running(fpt);
    while (fpt->running && event_fetch(fpt->master, &task))
        event_call(&task);
    fpt->master->keep_alive = false;
    return NULL;
}

static void pthread_last_event(struct event *task)
{
    struct frr_pthread *fpt = EVENT_ARG(task);

    fpt->running = false;
}

static int post_and_join(struct frr_pthread *fpt, void **result)
{
    struct event *last = NULL;

    event_add_event(fpt->master, pthread_last_event, fpt, 0, &last);

    int error = pthread_join(fpt->thread, result);

    /* A body that had ended by itself leaves the event for its next start. */
    event_loop_set_owner(fpt->master, pthread_self());
    event_cancel(&last);
    return error;
}

const struct frr_pthread_attr frr_pthread_attr_default = {serve_loop, post_and_join};

void frr_pthread_init(void)
{
}

struct frr_pthread *frr_pthread_new(const struct frr_pthread_attr *attr, const char *name,
                                    const char *os_name)
{
    struct frr_pthread *fpt = rd_zalloc(&mt_pthread, sizeof(*fpt));

    fpt->attr.start = attr && attr->start ? attr->start : serve_loop;
    fpt->attr.stop = attr && attr->stop ? attr->stop : post_and_join;
    fpt->name = rd_strdup(&mt_name, name ? name : "Anonymous thread");
    snprintf(fpt->os_name, sizeof(fpt->os_name), "%s", os_name ? os_name : fpt->name);
    fpt->master = event_master_create(fpt->name);
    pthread_mutex_init(&fpt->lock, NULL);
    pthread_cond_init(&fpt->came_up, NULL);
    frr_with_mutex (&list_lock)
        rd_list_append(&pthreads, &fpt->registered);
    return fpt;
}

static void *enter_body(void *argument)
{
    struct frr_pthread *fpt = argument;

    /* Getting the lock means that frr_pthread_run() has handed over the loop. */
    frr_with_mutex (&fpt->lock)
        pthread_setname_np(pthread_self(), fpt->os_name);
    return fpt->attr.start(fpt);
}

int frr_pthread_run(struct frr_pthread *fpt, const pthread_attr_t *attr)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGPROF};
    sigset_t blocked, previous;
    int error = 0;

    rd_assert(!fpt->started);
    sigfillset(&blocked);
    for (size_t i = 0; i < RD_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    frr_with_mutex (&fpt->lock) {
        fpt->has_come_up = false;
        error = pthread_create(&fpt->thread, attr, enter_body, fpt);
        fpt->started = !error;
        if (!error)
            event_loop_set_owner(fpt->master, fpt->thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

void frr_pthread_notify_running(struct frr_pthread *fpt)
{
    frr_with_mutex (&fpt->lock) {
        fpt->running = true;
        fpt->has_come_up = true;
        pthread_cond_broadcast(&fpt->came_up);
    }
}

void frr_pthread_wait_running(struct frr_pthread *fpt)
{
    frr_with_mutex (&fpt->lock) {
        while (!fpt->has_come_up)
            pthread_cond_wait(&fpt->came_up, &fpt->lock);
    }
}

int frr_pthread_stop(struct frr_pthread *fpt, void **result)
{
    if (!fpt->started)
        return 0;

    int error = fpt->attr.stop(fpt, result);

    fpt->started = false;
    fpt->running = false;
    event_loop_set_owner(fpt->master, pthread_self());
    return error;
}

/* Stopping one runs its user's code, so the list is not held meanwhile. */
static struct frr_pthread *find_pthread(bool must_be_started)
{
    frr_with_mutex (&list_lock) {
        rd_list_for_each (node, &pthreads) {
            struct frr_pthread *fpt = rd_container_of(node, struct frr_pthread, registered);

            if (fpt->started || !must_be_started)
                return fpt;
        }
    }
    return NULL;
}

void frr_pthread_stop_all(void)
{
    for (struct frr_pthread *fpt; (fpt = find_pthread(true));)
        frr_pthread_stop(fpt, NULL);
}

void frr_pthread_destroy(struct frr_pthread *fpt)
{
    frr_pthread_stop(fpt, NULL);
    frr_with_mutex (&list_lock)
        rd_list_remove(&fpt->registered);
    event_master_free(fpt->master);
    pthread_cond_destroy(&fpt->came_up);
    pthread_mutex_destroy(&fpt->lock);
    rd_free(&mt_name, fpt->name);
    rd_free(&mt_pthread, fpt);
}

void frr_pthread_finish(void)
{
    frr_pthread_stop_all();
    for (struct frr_pthread *fpt; (fpt = find_pthread(false));)
        frr_pthread_destroy(fpt);
}
