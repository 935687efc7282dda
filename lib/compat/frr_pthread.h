/* FRRouting's pthreads, each with a loop of its own. Any pthread may add tasks to that loop. */
#ifndef RONDO_COMPAT_FRR_PTHREAD_H
#define RONDO_COMPAT_FRR_PTHREAD_H

#ifdef __cplusplus
#include <atomic>
#else
#include <stdatomic.h>
#endif

#include <rondo/compat/frrevent.h>

RD_BEGIN_DECLS

struct frr_pthread;

/* A NULL member means the default. */
struct frr_pthread_attr {
    /* The body; its argument is the frr_pthread. The default serves the loop, even when idle. */
    void *(*start)(void *fpt);
    /* Ends and joins it. The default posts a last event that clears `running`. */
    int (*stop)(struct frr_pthread *fpt, void **result);
};

extern const struct frr_pthread_attr frr_pthread_attr_default;

struct frr_pthread {
    struct event_loop *master;
    pthread_t thread;
    void *data; /* the user's */
#ifdef __cplusplus
    std::atomic<bool> running;
#else
    atomic_bool running;
#endif
    struct frr_pthread_attr attr;
    char *name;
    char os_name[16];
    /* The rest is private. */
    struct rd_list registered;
    pthread_mutex_t lock;
    pthread_cond_t came_up;
    bool started, has_come_up;
};

/* Nothing needs setting up; this is here for programs that call it. */
void frr_pthread_init(void);
/* Stops and destroys every frr_pthread. */
void frr_pthread_finish(void);

/* One that has not started. Each argument may be NULL. `os_name` is cut at 15 bytes. */
struct frr_pthread *frr_pthread_new(const struct frr_pthread_attr *attr, const char *name,
                                    const char *os_name);
/* Starts it, with signals blocked, as its loop's owner. Returns 0 or pthread_create()'s error. */
int frr_pthread_run(struct frr_pthread *fpt, const pthread_attr_t *attr);
/* The body sets `running` with the first, which ends the second. */
void frr_pthread_notify_running(struct frr_pthread *fpt);
void frr_pthread_wait_running(struct frr_pthread *fpt);
/* Calls attr.stop, if it was started. The loop becomes the caller's. `result` may be NULL. */
int frr_pthread_stop(struct frr_pthread *fpt, void **result);
/* Stops every one. */
void frr_pthread_stop_all(void);
/* Stops it if need be, and frees it and its loop. */
void frr_pthread_destroy(struct frr_pthread *fpt);

RD_END_DECLS

/* frr_with_mutex (&mutex) { ... } holds the mutex until the block is left, by whatever way. */
#define frr_with_mutex(mutex) RD_WITH_MUTEX(mutex, __COUNTER__)
#define RD_WITH_MUTEX(mutex, number) RD_WITH_NUMBERED_MUTEX(mutex, number)
#define RD_WITH_NUMBERED_MUTEX(mutex, number)                                   \
    for (pthread_mutex_t * rd_held_##number                                     \
             __attribute__((cleanup(rd_mutex_release))) = rd_mutex_hold(mutex), \
             *rd_once_##number = rd_held_##number;                              \
         rd_once_##number; rd_once_##number = NULL)

static inline pthread_mutex_t *rd_mutex_hold(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}
static inline void rd_mutex_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#endif
