/*
 * TCP links. All of a loop's links read into one buffer and write straight to the socket, so a link
 * holds memory only for part of a message, or for what the kernel would not take.
 *
 * A batched link has SO_RCVLOWAT one above a KEEPALIVE's size: a KEEPALIVE wakes nobody, and any
 * other message is longer. The mark is lowered while the rest of a message is awaited.
 *
 * close() with unread input resets the connection, and the reset can overtake a NOTIFICATION. So a
 * link lingers: it finishes writing, sends its FIN, and discards input until the peer closes too.
 */
#include "bgpd-sim/link/tcp.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include <rondo/base/list.h>
#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#include "bgpd-sim/link/ring.h"
#include "bgpd-sim/link/socket.h"
#include "bgpd-sim/wire/message.h"
#include "bgpd-sim/wire/notification.h"

/* What one link gets in one turn. */
#define READ_SIZE (32 * 1024)
#define LINGER_TIME rd_seconds(5)
/* A connection that never had a session lingers only among so few, lest a flood pile up. */
#define MOST_LINGERING_STRANGERS 64
#define MOST_LINGERING_HANDSHAKES 128
/* The kernel counts in ticks of up to this length. */
#define KERNEL_TICK rd_msec(10)

RD_MTYPE(tcp_memory, "bgpd", "BGP TCP link");

struct bgp_tcp_shared {
    struct bgp_transport transport;
    const struct bgp_link_events *events;
    struct event_loop *loop;
    struct tcp_link *reading; /* whose bytes are in `input` */
    struct rd_list lingering; /* oldest first */
    size_t lingering_count;
    struct event_timer linger_timer;
    struct rd_log_limit shortages;
    struct bgp_ring *ring;
    bool ring_tried;
    uint8_t input[BGP_MAX_EXTENDED_MESSAGE + READ_SIZE];
};

struct tcp_link {
    struct bgp_link link;
    struct event_watch watch;
    struct bgp_tcp_shared *tcp;
    bool served, batched, mark_raised;
    struct rd_addr local; /* once asked for */
    int write_error;
    struct rd_buf partial, output;
    rd_time since; /* when output last moved, or when lingering began */
    struct rd_list lingering;
};

static struct tcp_link *tcp_link_of(const struct bgp_link *link)
{
    return rd_container_of(link, struct tcp_link, link);
}

static int fd_of(const struct tcp_link *self)
{
    return event_watch_fd(&self->watch);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* Returns how much needs no further try. After an error that is all: reading will report it. */
static size_t write_some(struct tcp_link *self, const uint8_t *bytes, size_t size)
{
    ssize_t written = send(fd_of(self), bytes, size, MSG_NOSIGNAL);

    if (rd_likely(written >= 0))
        return (size_t)written;
    if (would_block() || errno == ENOBUFS || errno == ENOMEM)
        return 0;
    if (!self->write_error)
        self->write_error = errno;
    shutdown(fd_of(self), SHUT_RDWR);
    return size;
}

static void set_interest(struct tcp_link *self)
{
    event_watch_set_interest(self->tcp->loop, &self->watch,
                             (self->link.paused ? 0 : EVENT_READABLE) |
                                 (self->link.backed_up ? EVENT_WRITABLE : 0));
}

static void tcp_pause(struct bgp_link *link, bool paused)
{
    link->paused = paused;
    set_interest(tcp_link_of(link));
}

static void tcp_send(struct bgp_link *link, const uint8_t *bytes, size_t size)
{
    struct tcp_link *self = tcp_link_of(link);
    size_t written = link->backed_up ? 0 : write_some(self, bytes, size);

    if (rd_likely(written == size))
        return;
    rd_buf_append(&self->output, bytes + written, size - written);
    if (link->backed_up)
        return;
    link->backed_up = true;
    self->since = event_loop_now(self->tcp->loop);
    set_interest(self);
}

/* True if anything left. */
static bool write_output(struct tcp_link *self)
{
    size_t written = self->output.size ? write_some(self, self->output.data, self->output.size) : 0;

    rd_buf_consume(&self->output, written);
    return written;
}

/* True once nothing waits. */
static bool flush(struct tcp_link *self)
{
    if (write_output(self) && self->link.owner)
        self->since = event_loop_now(self->tcp->loop);
    if (self->output.size)
        return false;
    rd_buf_free(&self->output);
    self->link.backed_up = false;
    set_interest(self);
    return true;
}

static void set_mark(struct tcp_link *self)
{
    bool raised = self->batched && !self->partial.size;
    int mark = raised ? BGP_HEADER_SIZE + 1 : 1;

    if (raised != self->mark_raised &&
        !setsockopt(fd_of(self), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)))
        self->mark_raised = raised;
}

/* False at the end of the stream. */
static bool discard_input(struct tcp_link *self)
{
    ssize_t size = recv(fd_of(self), NULL, 1 << 20, MSG_TRUNC);

    return size > 0 || (size < 0 && would_block());
}

static void destroy(struct tcp_link *self)
{
    struct bgp_tcp_shared *tcp = self->tcp;

    if (!rd_list_empty(&self->lingering)) {
        rd_list_remove(&self->lingering);
        if (!--tcp->lingering_count)
            event_timer_stop(tcp->loop, &tcp->linger_timer);
    }
    event_watch_stop(tcp->loop, &self->watch);
    close(fd_of(self));
    rd_buf_free(&self->partial);
    rd_buf_free(&self->output);
    if (tcp->reading == self)
        tcp->reading = NULL; /* take_input() frees it */
    else
        rd_free(&tcp_memory, self);
}

static void stop_lingering(struct tcp_link *self)
{
    write_output(self);
    discard_input(self);
    destroy(self);
}

static void bgp_linger_timer(struct event_timer *timer)
{
    struct bgp_tcp_shared *tcp = rd_container_of(timer, struct bgp_tcp_shared, linger_timer);

    rd_list_for_each_safe (node, &tcp->lingering) {
        struct tcp_link *self = rd_container_of(node, struct tcp_link, lingering);
        rd_time deadline = rd_time_add(self->since, LINGER_TIME);

        if (rd_time_before(event_loop_now(tcp->loop), deadline) ||
            event_job_should_yield(tcp->loop)) {
            event_timer_start_at(tcp->loop, timer, deadline);
            return;
        }
        stop_lingering(self);
    }
}

static void tcp_close(struct bgp_link *link, bool linger)
{
    struct tcp_link *self = tcp_link_of(link);
    struct bgp_tcp_shared *tcp = self->tcp;

    link->owner = NULL;
    if (!linger) {
        destroy(self);
        return;
    }
    if (!self->served && tcp->lingering_count >= MOST_LINGERING_HANDSHAKES) {
        stop_lingering(self);
        return;
    }
    tcp_pause(link, false);
    self->since = event_loop_now(tcp->loop);
    rd_list_append(&tcp->lingering, &self->lingering);
    if (!tcp->lingering_count++)
        event_timer_start(tcp->loop, &tcp->linger_timer, LINGER_TIME);
    event_watch_set_priority(tcp->loop, &self->watch, EVENT_PRIORITY_LOW);
    if (!link->backed_up)
        shutdown(fd_of(self), SHUT_WR);
}

static void serve_lingering(struct tcp_link *self, unsigned ready)
{
    if (ready & EVENT_WRITABLE && flush(self))
        shutdown(fd_of(self), SHUT_WR);
    if (ready & EVENT_READABLE && !discard_input(self))
        destroy(self);
}

static void keep_partial(struct tcp_link *self, const uint8_t *bytes, size_t size)
{
    if (size) {
        rd_buf_clear(&self->partial);
        rd_buf_append(&self->partial, bytes, size);
    } else if (self->partial.size) {
        rd_buf_free(&self->partial);
    }
    set_mark(self);
}

/* `got` new bytes, or a negated errno. They lie in the shared buffer, after room for `partial`. */
static void take_input(struct tcp_link *self, ssize_t got)
{
    struct bgp_link *link = &self->link;
    struct bgp_tcp_shared *tcp = self->tcp;
    size_t held = self->partial.size;

    if (got <= 0) {
        if (got != -EAGAIN && got != -EINTR)
            tcp->events->lost(link, got ? (int)-got : self->write_error);
        return;
    }
    if (held)
        memcpy(tcp->input, self->partial.data, held);
    tcp->reading = self;

    size_t size = held + (size_t)got, used = tcp->events->received(link, tcp->input, size);

    if (!tcp->reading) {
        rd_free(&tcp_memory, self);
        return;
    }
    tcp->reading = NULL;
    keep_partial(self, tcp->input + used, size - used);
}

static void read_input(struct bgp_link *link)
{
    struct tcp_link *self = tcp_link_of(link);

    if (link->paused)
        return;
    ssize_t got = recv(fd_of(self), self->tcp->input + self->partial.size, READ_SIZE, 0);

    take_input(self, got < 0 ? -errno : got);
}

static bool tcp_exchange(struct bgp_link *const *links, struct bgp_exchange *results,
                         unsigned count)
{
    struct bgp_tcp_shared *tcp = tcp_link_of(links[0])->tcp;
    struct bgp_bytes keepalive = {bgp_keepalive, sizeof(bgp_keepalive)};

    if (!tcp->ring_tried)
        tcp->ring = bgp_ring_new();
    tcp->ring_tried = true;
    if (!tcp->ring)
        return false;
    for (unsigned i = 0; i < count; i++)
        results[i].fd = fd_of(tcp_link_of(links[i]));
    if (!bgp_ring_exchange(tcp->ring, results, count, keepalive)) {
        bgp_ring_free(tcp->ring);
        tcp->ring = NULL;
    }
    /* Nothing else may be sent after half a KEEPALIVE. */
    for (unsigned i = 0; i < count; i++) {
        size_t sent = RD_MAX(results[i].sent, 0);

        if (rd_unlikely(sent < keepalive.size))
            tcp_send(links[i], keepalive.data + sent, keepalive.size - sent);
    }
    return true;
}

/* What did not fit is still in the socket, and is read in the usual way. */
static void tcp_take(struct bgp_link *link, const struct bgp_exchange *result)
{
    struct tcp_link *self = tcp_link_of(link);

    memcpy(self->tcp->input + self->partial.size, result->input, RD_MAX(result->got, 0));
    take_input(self, result->got);
}

static void finish_connecting(struct tcp_link *self)
{
    int error = 0;
    socklen_t size = sizeof(error);

    if (getsockopt(fd_of(self), SOL_SOCKET, SO_ERROR, &error, &size))
        error = errno;
    if (error) {
        self->tcp->events->lost(&self->link, error);
        return;
    }
    self->link.connecting = false;
    event_watch_set_interest(self->tcp->loop, &self->watch, EVENT_READABLE);
    self->tcp->events->connected(&self->link);
}

static void tcp_poll(struct bgp_link *link)
{
    struct tcp_link *self = tcp_link_of(link);
    struct pollfd attempt = {.fd = fd_of(self), .events = POLLOUT};

    if (!self->link.connecting)
        read_input(link);
    else if (poll(&attempt, 1, 0) > 0)
        finish_connecting(self);
}

static void bgp_tcp_ready(struct event_watch *watch, unsigned ready)
{
    struct tcp_link *self = rd_container_of(watch, struct tcp_link, watch);

    if (self->link.connecting) {
        finish_connecting(self);
    } else if (!self->link.owner) {
        serve_lingering(self, ready);
    } else if (ready & EVENT_WRITABLE && flush(self)) {
        /* This may close the link. Any input is still there in the next round. */
        self->tcp->events->drained(&self->link);
    } else if (ready & EVENT_READABLE && !rd_mem_ran_out()) {
        read_input(&self->link);
    }
}

static void describe_watch(const struct event_watch *watch, struct rd_buf *out)
{
    const struct tcp_link *self = rd_container_of(watch, struct tcp_link, watch);

    if (self->link.owner)
        self->tcp->events->describe(self->link.owner, out);
    else
        rd_buf_puts(out, "closing BGP connection");
}

static void tcp_serve(struct bgp_link *link, bool batched)
{
    struct tcp_link *self = tcp_link_of(link);

    self->served = true;
    self->batched = batched;
    set_mark(self);
    event_watch_set_priority(self->tcp->loop, &self->watch, EVENT_PRIORITY_NORMAL);
}

static bool get_info(const struct tcp_link *self, struct tcp_info *info)
{
    socklen_t size = sizeof(*info);

    return !getsockopt(fd_of(self), IPPROTO_TCP, TCP_INFO, info, &size);
}

static rd_time tcp_heard_at(struct bgp_link *link, rd_time last_read)
{
    struct tcp_link *self = tcp_link_of(link);
    struct tcp_info info;

    if (link->paused)
        return event_loop_now(self->tcp->loop);
    /* Bytes that never make a message keep no session alive. */
    if (self->partial.size || event_loop_is_virtual(self->tcp->loop) || !get_info(self, &info))
        return last_read;

    rd_time age = rd_time_sub(rd_msec(info.tcpi_last_data_recv), KERNEL_TICK);

    event_loop_update_now(self->tcp->loop);
    return rd_time_sub(event_loop_now(self->tcp->loop), age.ns > 0 ? age : rd_nsec(0));
}

static rd_time tcp_stalled_for(struct bgp_link *link)
{
    struct tcp_link *self = tcp_link_of(link);
    rd_time now = event_loop_now(self->tcp->loop);

    /* A slow reader makes room long before the socket counts as writable. */
    if (write_output(self) || !self->output.size)
        self->since = now;
    return rd_time_sub(now, self->since);
}

static void tcp_describe(const struct bgp_link *link, struct bgp_link_info *info)
{
    const struct tcp_link *self = tcp_link_of(link);
    struct sockaddr_storage remote;
    socklen_t size = sizeof(remote);
    struct tcp_info details;

    info->fd = fd_of(self);
    bgp_socket_local(info->fd, &info->local_port);
    if (!getpeername(info->fd, (struct sockaddr *)&remote, &size))
        rd_addr_from_socket((struct sockaddr *)&remote, &info->remote_port, NULL);
    if (get_info(self, &details))
        info->rtt = rd_usec(details.tcpi_rtt);
}

static struct rd_addr tcp_local_address(const struct bgp_link *link)
{
    struct tcp_link *self = tcp_link_of(link);

    if (!self->local.family)
        self->local = bgp_socket_local(fd_of(self), NULL);
    return self->local;
}

static struct bgp_tcp_shared *tcp_of(struct bgp_transport *transport)
{
    return rd_container_of(transport, struct bgp_tcp_shared, transport);
}

/* Until it is established, a link is served after those that are. */
static struct bgp_link *new_link(struct bgp_tcp_shared *tcp, void *owner, int fd, bool outgoing)
{
    struct tcp_link *self = rd_zalloc(&tcp_memory, sizeof(*self));

    self->link = (struct bgp_link){
        .ops = tcp->transport.ops, .owner = owner, .outgoing = outgoing, .connecting = outgoing};
    self->tcp = tcp;
    rd_list_init(&self->lingering);
    event_watch_init(&self->watch, bgp_tcp_ready, describe_watch);
    event_watch_set_priority(tcp->loop, &self->watch, EVENT_PRIORITY_LOW);
    event_watch_start(tcp->loop, &self->watch, fd, outgoing ? EVENT_WRITABLE : EVENT_READABLE);
    return &self->link;
}

/* Frees a descriptor, if a connection that has ended still holds one. */
static bool end_oldest_lingering(struct bgp_tcp_shared *tcp)
{
    struct rd_list *lingering = &tcp->lingering;

    if (rd_list_empty(lingering))
        return false;
    stop_lingering(rd_container_of(lingering->next, struct tcp_link, lingering));
    return true;
}

static void report_shortage(struct bgp_tcp_shared *tcp, const char *action,
                            const struct rd_addr *address, int error)
{
    rd_log_limited(&tcp->shortages, event_loop_now(tcp->loop), LOG_WARNING, "cannot %s %s: %s%s",
                   action, rd_addr_text(address), strerror(error),
                   error == EMFILE ? " (raise the limit with ulimit -n)" : "");
}

static struct bgp_link *tcp_dial(struct bgp_transport *transport, void *owner,
                                 const struct bgp_dial *dial, int *error)
{
    struct bgp_tcp_shared *tcp = tcp_of(transport);

    *error = 0;
    if (dial->passive)
        return NULL;

    int fd = bgp_socket_connect(dial);

    if (fd == -EMFILE && end_oldest_lingering(tcp))
        fd = bgp_socket_connect(dial);
    if (fd >= 0)
        return new_link(tcp, owner, fd, true);
    *error = -fd;
    if (fd == -EMFILE || fd == -ENFILE || fd == -ENOBUFS || fd == -ENOMEM)
        report_shortage(tcp, "dial", &dial->remote, *error);
    return NULL;
}

bool bgp_tcp_can_keep(struct bgp_transport *transport, int *fd, const struct rd_addr *from)
{
    struct bgp_tcp_shared *tcp = tcp_of(transport);

    if (!bgp_socket_is_reserved(*fd))
        return true;

    int lower = end_oldest_lingering(tcp) ? fcntl(*fd, F_DUPFD_CLOEXEC, 0) : -1;

    if (lower >= 0) {
        close(*fd);
        *fd = lower;
    }
    if (!bgp_socket_is_reserved(*fd))
        return true;
    report_shortage(tcp, "keep the connection from", from, EMFILE);
    return false;
}

struct bgp_link *bgp_tcp_adopt(struct bgp_transport *transport, void *owner, int fd)
{
    return new_link(tcp_of(transport), owner, fd, false);
}

void bgp_tcp_reject(struct bgp_transport *transport, int fd, enum bgp_cease_subcode reason)
{
    struct bgp_tcp_shared *tcp = tcp_of(transport);
    struct bgp_link *link = new_link(tcp, NULL, fd, false);
    struct rd_buf message = {0};

    bgp_notification_write(&message,
                           &(struct bgp_error){.code = BGP_ERROR_CEASE, .subcode = reason});
    tcp_send(link, message.data, message.size);
    rd_buf_free(&message);
    if (tcp->lingering_count < MOST_LINGERING_STRANGERS && reason != BGP_CEASE_NO_RESOURCES)
        tcp_close(link, true);
    else
        stop_lingering(tcp_link_of(link));
}

static const struct bgp_transport_ops tcp_ops = {
    .routed = true,
    .dial = tcp_dial,
    .send = tcp_send,
    .close = tcp_close,
    .heard_at = tcp_heard_at,
    .local_address = tcp_local_address,
    .describe = tcp_describe,
    .poll = tcp_poll,
    .exchange = tcp_exchange,
    .take = tcp_take,
    .serve = tcp_serve,
    .pause = tcp_pause,
    .stalled_for = tcp_stalled_for,
};

struct bgp_transport *bgp_tcp_new(struct event_loop *loop, const struct bgp_link_events *events)
{
    struct bgp_tcp_shared *tcp = rd_alloc(&tcp_memory, sizeof(*tcp));

    /* The buffer's pages stay untouched until there is that much to read. */
    memset(tcp, 0, offsetof(struct bgp_tcp_shared, input));
    tcp->transport.ops = &tcp_ops;
    tcp->events = events;
    tcp->loop = loop;
    rd_list_init(&tcp->lingering);
    event_timer_init(&tcp->linger_timer, bgp_linger_timer);
    return &tcp->transport;
}

void bgp_tcp_free(struct bgp_transport *transport)
{
    struct bgp_tcp_shared *tcp = tcp_of(transport);

    rd_list_for_each_safe (node, &tcp->lingering)
        stop_lingering(rd_container_of(node, struct tcp_link, lingering));
    bgp_ring_free(tcp->ring);
    rd_free(&tcp_memory, tcp);
}
