/*
 * Messages are acted on as they arrive, until the callback's slice is spent. The rest become the
 * peer's backlog, which a job works off. Its link is not read meanwhile, so the backlog stays small
 * and the peer is slowed to the pace of our policy.
 */
#include "bgpd-sim/rib/receive.h"
#include "bgpd-sim/rib/state.h"
#include "bgpd-sim/session/session.h"
#include "bgpd-sim/wire/message.h"

RD_MTYPE(backlog_memory, "bgpd", "Input backlogs");

struct backlog {
    struct event_job job;
    struct bgp_reception reception; /* of the first message */
    struct rd_buf messages;
};

/* The backlogs are kept apart, since a pointer in every peer would cost more. */
static struct rd_btree *all_backlogs(const struct bgp_peer *peer)
{
    return &peer->router->shared->rib->backlogs;
}

static struct backlog *backlog_of(const struct bgp_peer *peer)
{
    return rd_btree_find(all_backlogs(peer), &(uint64_t){(uintptr_t)peer})->pointer;
}

static void detach(struct backlog *backlog)
{
    struct bgp_peer *peer = backlog->reception.peer;

    rd_btree_remove(all_backlogs(peer), &(uint64_t){(uintptr_t)peer}, NULL);
    peer->routing.backlogged = false;
    peer->router->rib->backlogs--;
    event_job_stop(peer->router->loop, &backlog->job);
    bgp_session_pause_input(peer, false);
}

static void free_backlog(struct backlog *backlog)
{
    rd_buf_free(&backlog->messages);
    rd_free(&backlog_memory, backlog);
}

void bgp_backlog_drop(struct bgp_peer *peer)
{
    if (!peer->routing.backlogged)
        return;
    struct backlog *backlog = backlog_of(peer);

    detach(backlog);
    free_backlog(backlog);
}

static enum bgp_receipt receive_some(struct backlog *backlog)
{
    struct bgp_reception *reception = &backlog->reception;
    struct bgp_bytes rest = {backlog->messages.data, backlog->messages.size}, message;
    enum bgp_receipt receipt = BGP_RECEIVED;
    struct bgp_read_ahead ahead;

    ahead.scratch = NULL;
    while (rest.size && !event_job_should_yield(reception->peer->router->loop)) {
        bgp_message_frame(rest, true, &message, &reception->error);
        receipt = bgp_receive_message(reception, message, rest, &ahead);
        if (receipt != BGP_RECEIVED)
            break;
        reception->done = 0;
        rest = (struct bgp_bytes){rest.data + message.size, rest.size - message.size};
    }
    bgp_read_ahead_end(&ahead);
    /* An error may quote the message. */
    if (receipt != BGP_REFUSED)
        rd_buf_consume(&backlog->messages, backlog->messages.size - rest.size);
    return receipt;
}

static bool bgp_backlog_step(struct event_job *job)
{
    struct backlog *backlog = rd_container_of(job, struct backlog, job);
    bool refused = receive_some(backlog) == BGP_REFUSED;

    if (!refused && backlog->messages.size)
        return true;
    detach(backlog);
    if (refused)
        bgp_session_fail(backlog->reception.peer, &backlog->reception.error);
    free_backlog(backlog);
    return false;
}

static void start_backlog(const struct bgp_reception *reception)
{
    struct backlog *backlog = rd_zalloc(&backlog_memory, sizeof(*backlog));
    struct bgp_peer *peer = reception->peer;

    backlog->reception = *reception;
    rd_btree_insert(all_backlogs(peer), &(uint64_t){(uintptr_t)peer})->pointer = backlog;
    peer->routing.backlogged = true;
    peer->router->rib->backlogs++;
    event_job_init(&backlog->job, bgp_backlog_step);
    event_job_start(peer->router->loop, &backlog->job);
    bgp_session_pause_input(peer, true);
}

void bgp_routing_receive(struct bgp_peer *peer, struct bgp_bytes message, struct bgp_bytes input,
                         struct bgp_read_ahead *ahead)
{
    struct bgp_reception reception = {.peer = peer};
    enum bgp_receipt receipt = BGP_UNFINISHED;

    /* A buffer's first UPDATE is its caller's item of work. */
    if (!peer->routing.backlogged &&
        !(ahead->scratch && event_job_should_yield(peer->router->loop)))
        receipt = bgp_receive_message(&reception, message, input, ahead);
    if (receipt == BGP_REFUSED)
        bgp_session_fail(peer, &reception.error);
    if (rd_likely(receipt != BGP_UNFINISHED))
        return;
    if (!peer->routing.backlogged)
        start_backlog(&reception);
    rd_buf_append(&backlog_of(peer)->messages, message.data, message.size);
}
