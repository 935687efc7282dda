/*
 * The list of the process's loops, for the show commands and for fork(). A child shares its
 * parent's epoll instance and eventfd, so it replaces them before it can disturb either.
 */
#include <stdio.h>
#include <string.h>

#include "lib/event/loop_private.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct rd_list loops = {&loops, &loops};
static uint64_t last_serial;

static struct event_loop *loop_of(struct rd_list *node)
{
    return rd_container_of(node, struct event_loop, registered);
}

static void lock_all(void)
{
    pthread_mutex_lock(&lock);
    rd_list_for_each (node, &loops) {
        pthread_mutex_lock(&loop_of(node)->inbox.lock);
    }
    event_callbacks_lock();
}

static void unlock_all(void)
{
    event_callbacks_unlock();
    rd_list_for_each (node, &loops) {
        pthread_mutex_unlock(&loop_of(node)->inbox.lock);
    }
    pthread_mutex_unlock(&lock);
}

static void become_child(void)
{
    unlock_all();
    rd_list_for_each_safe (node, &loops) {
        struct event_loop *loop = loop_of(node);

        /* Another pthread's loop was caught in mid-step, and nobody here will run it. */
        if (!loop_is_owner(loop)) {
            rd_list_remove(node);
            continue;
        }
        inbox_after_fork(loop);
        fd_rebuild(loop);
        stats_init(loop);
    }
}

static void watch_for_fork(void)
{
    pthread_atfork(lock_all, unlock_all, become_child);
}

void registry_add(struct event_loop *loop)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_for_fork);
    pthread_mutex_lock(&lock);
    loop->serial = ++last_serial;
    rd_list_append(&loops, &loop->registered);
    pthread_mutex_unlock(&lock);
}

void registry_remove(struct event_loop *loop)
{
    pthread_mutex_lock(&lock);
    rd_list_remove(&loop->registered);
    pthread_mutex_unlock(&lock);
}

static struct event_loop *first_from(uint64_t serial)
{
    rd_list_for_each (node, &loops) {
        if (loop_of(node)->serial >= serial)
            return loop_of(node);
    }
    return NULL;
}

bool registry_next(uint64_t *serial, char name[EVENT_NAME_SIZE])
{
    pthread_mutex_lock(&lock);

    struct event_loop *loop = first_from(*serial + 1);

    if (loop) {
        *serial = loop->serial;
        memcpy(name, loop->name, EVENT_NAME_SIZE);
    }
    pthread_mutex_unlock(&lock);
    return loop != NULL;
}

bool registry_call(uint64_t serial, void (*function)(struct event_loop *, void *), void *context)
{
    pthread_mutex_lock(&lock);

    struct event_loop *loop = first_from(serial);
    bool answered = loop && loop->serial == serial;

    if (answered && loop_is_owner(loop))
        function(loop, context);
    else if (answered)
        answered = inbox_call(loop, function, context, rd_msec(500).ns);
    pthread_mutex_unlock(&lock);
    return answered;
}

void event_master_set_name(struct event_loop *loop, const char *name)
{
    pthread_mutex_lock(&lock);
    snprintf(loop->name, sizeof(loop->name), "%s", name ? name : "default");
    pthread_mutex_unlock(&lock);
}
