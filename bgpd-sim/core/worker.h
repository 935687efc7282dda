/* A pthread that does what would hold the loop up, and tells the loop when it has news. */
#ifndef BGP_CORE_WORKER_H
#define BGP_CORE_WORKER_H

#include <rondo/event/loop.h>

struct bgp_worker;

typedef void bgp_worker_call(struct bgp_worker *worker);

struct bgp_worker {
    struct event_loop *loop;
    struct event_watch watch;
    int wake_fd;
    pthread_t thread;
    bgp_worker_call *run, *on_news;
};

/* Calls `run` on a new pthread, which takes no signals. Returns 0 or an errno. */
int bgp_worker_start(struct bgp_worker *worker, struct event_loop *loop, bgp_worker_call *run,
                     bgp_worker_call *on_news);
/* From the pthread: has the loop call `on_news`. Several notices may make one call. */
void bgp_worker_notify(struct bgp_worker *worker);
/* Waits for `run` to return. No call to `on_news` follows. */
void bgp_worker_join(struct bgp_worker *worker);

#endif
