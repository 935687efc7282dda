/*
 * getaddrinfo() cannot be interrupted, so it runs on a pthread that shares nothing and that nobody
 * waits for. Its answer comes through a socket, and closing that is all it takes to give up.
 */
#include "bgpd-sim/rpki/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define MAX_ADDRESSES 8
#define RESOLVE_TIME rd_seconds(30)
#define CONNECT_TIME rd_seconds(5)

struct answer {
    int error; /* getaddrinfo()'s */
    unsigned count;
    struct sockaddr_storage addresses[MAX_ADDRESSES];
};

static void *resolve(void *descriptor)
{
    int fd = (int)(intptr_t)descriptor;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found = NULL;
    struct answer answer = {.error = EAI_FAIL};
    struct bgp_cache cache;
    struct rd_addr source;

    if (recv(fd, &cache, sizeof(cache), 0) == sizeof(cache)) {
        if (rd_addr_parse(cache.source, &source))
            hints.ai_family = source.family;
        answer.error = getaddrinfo(cache.host, cache.port, &hints, &found);
    }
    for (struct addrinfo *at = found; at && answer.count < MAX_ADDRESSES; at = at->ai_next)
        memcpy(&answer.addresses[answer.count++], at->ai_addr, at->ai_addrlen);
    if (found)
        freeaddrinfo(found);
    send(fd, &answer, sizeof(answer), MSG_NOSIGNAL);
    close(fd);
    return NULL;
}

static int start_resolver(int fd)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    int error = pthread_create(&thread, &attributes, resolve, (void *)(intptr_t)fd);

    pthread_attr_destroy(&attributes);
    return error;
}

static void close_watched(struct bgp_cache_dial *dial)
{
    if (event_watch_is_running(&dial->watch)) {
        event_watch_stop(dial->loop, &dial->watch);
        close(event_watch_fd(&dial->watch));
    }
}

void bgp_cache_dial_stop(struct bgp_cache_dial *dial)
{
    if (!dial->loop)
        return;
    close_watched(dial);
    event_timer_stop(dial->loop, &dial->patience);
    rd_buf_free(&dial->addresses);
}

/* With keepalives, a cache whose host went away without a word is missed within a minute. */
static bool begin_connecting(int fd, const struct sockaddr_storage *to, const char *from)
{
    struct sockaddr_storage local;
    struct rd_addr source;

    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){15}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){5}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){4}, sizeof(int));
    if (rd_addr_parse(from, &source) &&
        bind(fd, (struct sockaddr *)&local, rd_addr_to_socket(&source, 0, 0, &local)))
        return false;
    return !connect(fd, (const struct sockaddr *)to, sizeof(*to)) || errno == EINPROGRESS;
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_printf(out, "dialling RPKI cache %s",
                  rd_container_of(watch, struct bgp_cache_dial, watch)->cache->host);
}

static void rpki_cache_connected(struct event_watch *watch, unsigned ready);

/* `problem` is why the last attempt failed. */
static void try_next(struct bgp_cache_dial *dial, const char *problem)
{
    close_watched(dial);
    while (dial->addresses.size) {
        struct sockaddr_storage address;

        memcpy(&address, dial->addresses.data, sizeof(address));
        rd_buf_consume(&dial->addresses, sizeof(address));

        int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        if (fd >= 0 && begin_connecting(fd, &address, dial->cache->source)) {
            event_watch_init(&dial->watch, rpki_cache_connected, describe);
            event_watch_start(dial->loop, &dial->watch, fd, EVENT_WRITABLE);
            event_timer_start(dial->loop, &dial->patience, CONNECT_TIME);
            return;
        }
        problem = strerror(errno);
        if (fd >= 0)
            close(fd);
    }
    bgp_cache_dial_stop(dial);
    dial->done(dial, -1, problem);
}

static void rpki_cache_connected(struct event_watch *watch, unsigned ready)
{
    struct bgp_cache_dial *dial = rd_container_of(watch, struct bgp_cache_dial, watch);
    int fd = event_watch_fd(watch), error = 0;

    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    if (error) {
        try_next(dial, strerror(error));
        return;
    }
    event_watch_stop(dial->loop, watch);
    bgp_cache_dial_stop(dial);
    dial->done(dial, fd, NULL);
}

static void rpki_cache_resolved(struct event_watch *watch, unsigned ready)
{
    struct bgp_cache_dial *dial = rd_container_of(watch, struct bgp_cache_dial, watch);
    struct answer answer = {.error = EAI_FAIL};

    if (recv(event_watch_fd(watch), &answer, sizeof(answer), MSG_DONTWAIT) < 0 && errno == EAGAIN)
        return;
    rd_buf_append(&dial->addresses, answer.addresses, answer.count * sizeof(*answer.addresses));
    try_next(dial, gai_strerror(answer.error));
}

static void rpki_dial_timed_out(struct event_timer *timer)
{
    try_next(rd_container_of(timer, struct bgp_cache_dial, patience), strerror(ETIMEDOUT));
}

int bgp_cache_dial_start(struct bgp_cache_dial *dial, struct event_loop *loop,
                         const struct bgp_cache *cache, bgp_cache_dial_done *done)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return errno;

    int error = send(ends[0], cache, sizeof(*cache), 0) < 0 ? errno : start_resolver(ends[1]);

    if (error) {
        close(ends[0]);
        close(ends[1]);
        return error;
    }
    *dial = (struct bgp_cache_dial){.loop = loop, .cache = cache, .done = done};
    event_watch_init(&dial->watch, rpki_cache_resolved, describe);
    event_watch_start(loop, &dial->watch, ends[0], EVENT_READABLE);
    event_timer_init(&dial->patience, rpki_dial_timed_out);
    event_timer_start(loop, &dial->patience, RESOLVE_TIME);
    return 0;
}
