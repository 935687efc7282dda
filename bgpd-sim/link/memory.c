/*
 * A cable joins two peers for good, and carries one connection after another. Each parcel names its
 * connection, so that nothing of an old one reaches a new one. The first parcel opens a connection:
 * there is no handshake. The end that does not dial wakes the other when it becomes ready.
 *
 * A silent cable keeps what arrives, as TCP would keep retransmitting it, and hands it over one
 * delay after the repair. Senders are told that they are backed up, so it keeps little.
 */
#include "bgpd-sim/link/memory.h"

#include <errno.h>
#include <string.h>

#include "bgpd-sim/link/lane.h"
#include "bgpd-sim/rib/rib.h"
#include "bgpd-sim/session/events.h"

/* Bytes on their way to one end, above which the other is backed up. */
#define WINDOW (256 * 1024)

RD_MTYPE(link_memory, "bgpd", "BGP memory link");

enum parcel_kind {
    PARCEL_DATA,
    PARCEL_FIRST_DATA,
    PARCEL_CLOSE,
    PARCEL_RESUME
};

struct bgp_memory_shared {
    struct rd_slab cables;
    struct rd_btree lanes; /* by delay */
    size_t in_flight, routes_in_flight;
};

struct shared_lane {
    struct bgp_lane lane;
    struct bgp_memory_shared *memory;
};

struct bgp_memory_end {
    struct bgp_link link;
    struct bgp_peer *owner; /* NULL once deleted */
    uint32_t incoming;      /* the span of the parcels on their way to it */
    uint16_t connection;    /* the one that `link` stands for, while it is open */
    uint8_t side;
    bool unannounced; /* it has dialled, but sent nothing yet */
};

struct cable {
    struct bgp_memory_end end[2];
    struct shared_lane *lane;
    struct rd_buf *held; /* from going silent until resuming */
    uint16_t connection; /* the latest */
    uint8_t state;
};

static struct bgp_memory_end *end_of(const struct bgp_link *link)
{
    return rd_container_of(link, struct bgp_memory_end, link);
}

static struct cable *cable_of(const struct bgp_memory_end *end)
{
    return rd_container_of(end - end->side, struct cable, end);
}

static struct bgp_memory_end *far_end(const struct bgp_memory_end *end)
{
    return &cable_of(end)->end[!end->side];
}

static bool is_keepalive(const struct bgp_parcel *parcel)
{
    return parcel->size == BGP_HEADER_SIZE;
}

static bool concerns_routes(const struct bgp_parcel *parcel)
{
    uint8_t type = parcel->size > BGP_HEADER_SIZE ? parcel->bytes[BGP_HEADER_SIZE - 1] : 0;

    return type == BGP_UPDATE || type == BGP_ROUTE_REFRESH || parcel->kind == PARCEL_RESUME;
}

static struct bgp_parcel *post(struct bgp_memory_end *to, enum parcel_kind kind,
                               uint16_t connection, size_t size)
{
    struct shared_lane *lane = cable_of(to)->lane;
    struct bgp_parcel *parcel = bgp_lane_send(&lane->lane, size);

    parcel->to = to;
    parcel->kind = kind;
    parcel->connection = connection;
    to->incoming += bgp_parcel_span(size);
    lane->memory->in_flight += !is_keepalive(parcel);
    return parcel;
}

static bool is_choked(const struct bgp_memory_end *to)
{
    return to->incoming > WINDOW || cable_of(to)->held;
}

static void memory_send(struct bgp_link *link, const uint8_t *bytes, size_t size)
{
    struct bgp_memory_end *end = end_of(link), *far = far_end(end);
    enum parcel_kind kind = end->unannounced ? PARCEL_FIRST_DATA : PARCEL_DATA;

    struct bgp_parcel *parcel = post(far, kind, end->connection, size);

    memcpy(parcel->bytes, bytes, size);
    cable_of(end)->lane->memory->routes_in_flight += concerns_routes(parcel);
    end->unannounced = false;
    link->backed_up |= is_choked(far);
}

static void memory_close(struct bgp_link *link, bool linger)
{
    struct bgp_memory_end *end = end_of(link), *far = far_end(end);

    link->peer = NULL;
    link->backed_up = false;
    if (far->owner && cable_of(end)->state != BGP_MEMORY_DOWN)
        post(far, PARCEL_CLOSE, end->connection, 0);
}

/* An overloaded process must not take its own lateness for a peer's silence. */
static rd_time memory_heard_at(struct bgp_link *link, rd_time last_read)
{
    struct bgp_memory_end *end = end_of(link);

    if (end->incoming && !cable_of(end)->held)
        return event_loop_now(link->peer->router->loop);
    return last_read;
}

static struct rd_addr memory_local_address(const struct bgp_link *link)
{
    const struct bgp_peer *far = far_end(end_of(link))->owner;

    return far ? far->address : rd_addr_ipv4(link->peer->router->id);
}

static void memory_describe(const struct bgp_link *link, struct bgp_link_info *info)
{
    info->rtt = rd_nsec(2 * bgp_memory_delay(link->peer).ns);
}

static const struct bgp_link_ops memory_ops = {
    .send = memory_send,
    .close = memory_close,
    .heard_at = memory_heard_at,
    .local_address = memory_local_address,
    .describe = memory_describe,
};

static struct bgp_link *open_end(struct bgp_memory_end *end, bool outgoing)
{
    end->link.peer = end->owner;
    end->link.outgoing = end->unannounced = outgoing;
    end->connection = cable_of(end)->connection;
    return &end->link;
}

static void answer(struct bgp_memory_end *end)
{
    if (end->link.peer)
        bgp_session_lost(&end->link, ECONNRESET);
    if (end->owner && bgp_session_would_accept(end->owner))
        bgp_session_accept(end->owner, open_end(end, false));
    else if (far_end(end)->owner)
        post(far_end(end), PARCEL_CLOSE, cable_of(end)->connection, 0);
}

static void hand_over(const struct bgp_parcel *parcel)
{
    struct bgp_memory_end *end = parcel->to;

    if (parcel->kind == PARCEL_FIRST_DATA && parcel->connection == cable_of(end)->connection)
        answer(end);
    if (!end->link.peer || end->connection != parcel->connection)
        return;
    if (parcel->kind == PARCEL_CLOSE)
        bgp_session_lost(&end->link, 0);
    else
        bgp_session_receive(&end->link, parcel->bytes, parcel->size);
}

static void release_sender(struct bgp_memory_end *end)
{
    if (end->link.backed_up && !is_choked(far_end(end))) {
        end->link.backed_up = false;
        bgp_session_drained(&end->link);
    }
}

static void retime_both(struct cable *cable)
{
    for (int side = 0; side < 2; side++) {
        if (cable->end[side].link.peer)
            bgp_session_retime(cable->end[side].link.peer);
    }
}

static void free_held(struct rd_buf *held)
{
    if (held)
        rd_buf_free(held);
    rd_free(&link_memory, held);
}

static void resume(struct cable *cable)
{
    struct rd_buf *held = cable->held;

    if (!held || cable->state != BGP_MEMORY_UP)
        return;
    cable->held = NULL;
    retime_both(cable);
    for (size_t at = 0; at < held->size;) {
        const struct bgp_parcel *parcel = (const void *)(held->data + at);

        hand_over(parcel);
        at += bgp_parcel_span(parcel->size);
    }
    free_held(held);
    for (int side = 0; side < 2; side++) {
        release_sender(&cable->end[side]);
        if (cable->end[side].owner)
            bgp_session_wake(cable->end[side].owner);
    }
}

static void free_if_unused(struct cable *cable)
{
    if (cable->end[0].owner || cable->end[1].owner || cable->end[0].incoming ||
        cable->end[1].incoming)
        return;
    free_held(cable->held);
    rd_slab_free(&cable->lane->memory->cables, cable);
}

static void deliver(struct bgp_lane *lane, const struct bgp_parcel *parcel)
{
    struct bgp_memory_end *end = parcel->to;
    struct cable *cable = cable_of(end);
    size_t span = bgp_parcel_span(parcel->size);

    end->incoming -= span;
    cable->lane->memory->in_flight -= !is_keepalive(parcel);
    cable->lane->memory->routes_in_flight -= concerns_routes(parcel);
    if (parcel->kind == PARCEL_RESUME)
        resume(cable);
    else if (cable->held)
        rd_buf_append(cable->held, parcel, span);
    else
        hand_over(parcel);
    release_sender(far_end(end));
    free_if_unused(cable);
}

static bool prefetch(const struct bgp_parcel *parcel, unsigned depth)
{
    if (!depth) {
        bgp_prefetch((const char *)parcel->to - sizeof(*parcel->to),
                     sizeof(struct cable) + sizeof(*parcel->to));
        return true;
    }
    const struct bgp_peer *peer = parcel->to->owner;

    if (!peer)
        return false;
    if (depth == 1) {
        bgp_prefetch(peer,
                     is_keepalive(parcel) ? offsetof(struct bgp_session, timer) : sizeof(*peer));
        return !is_keepalive(parcel);
    }
    if (depth == 2)
        bgp_prefetch(peer->routing.source, peer->routing.source ? sizeof(struct bgp_source) : 0);
    /* An End-of-RIB is too short to name a route. */
    return !is_keepalive(parcel) && bgp_rib_prefetch(peer->router, depth - 2) &&
           parcel->size > BGP_HEADER_SIZE + 4;
}

static const struct bgp_lane_ops lane_ops = {.deliver = deliver, .prefetch = prefetch};

static struct shared_lane *lane_for(struct bgp_shared *shared, rd_time delay)
{
    uint64_t key = (uint64_t)delay.ns;

    if (!shared->memory) {
        shared->memory = rd_zalloc(&link_memory, sizeof(*shared->memory));
        rd_slab_init(&shared->memory->cables, &link_memory, sizeof(struct cable));
    }

    union rd_btree_value *slot = rd_btree_insert(&shared->memory->lanes, &key);

    if (!slot->pointer) {
        struct shared_lane *lane = rd_alloc(&link_memory, sizeof(*lane));

        bgp_lane_init(&lane->lane, shared->loop, delay, &lane_ops);
        lane->memory = shared->memory;
        slot->pointer = lane;
    }
    return slot->pointer;
}

void bgp_memory_join(struct bgp_peer *a, struct bgp_peer *b, rd_time delay)
{
    struct shared_lane *lane = lane_for(a->router->shared, delay);
    struct cable *cable = rd_slab_alloc(&lane->memory->cables);

    rd_assert(a->router->shared == b->router->shared && a != b && delay.ns >= 0);
    *cable = (struct cable){.lane = lane};
    for (uint8_t side = 0; side < 2; side++) {
        struct bgp_peer *peer = side ? b : a;

        rd_assert(!peer->session.memory && !peer->session.link);
        cable->end[side] =
            (struct bgp_memory_end){.link.ops = &memory_ops, .owner = peer, .side = side};
        peer->session.memory = &cable->end[side];
        bgp_session_wake(peer);
    }
}

void bgp_memory_leave(struct bgp_peer *peer)
{
    struct bgp_memory_end *end = peer->session.memory;

    end->owner = NULL;
    peer->session.memory = NULL;
    free_if_unused(cable_of(end));
}

bool bgp_memory_is_healthy(const struct bgp_peer *peer)
{
    const struct cable *cable = cable_of(peer->session.memory);

    return cable->state == BGP_MEMORY_UP && !cable->held;
}

struct bgp_link *bgp_memory_dial(struct bgp_peer *peer)
{
    struct bgp_memory_end *end = peer->session.memory;
    struct cable *cable = cable_of(end);
    struct bgp_peer *far = far_end(end)->owner;

    if (!far || !bgp_memory_is_healthy(peer))
        return NULL;
    if (peer->settings->passive || (end->side && !far->settings->passive)) {
        if (!far->settings->passive)
            bgp_session_wake(far);
        return NULL;
    }
    cable->connection++;
    return open_end(end, true);
}

static void cut(struct cable *cable)
{
    cable->connection++;
    free_held(cable->held);
    cable->held = NULL;
    for (int side = 0; side < 2; side++) {
        if (cable->end[side].link.peer)
            bgp_session_lost(&cable->end[side].link, ENETDOWN);
    }
}

void bgp_memory_set_state(struct bgp_peer *peer, enum bgp_memory_state state)
{
    struct cable *cable = cable_of(peer->session.memory);

    if (cable->state == state)
        return;
    cable->state = state;
    if (state == BGP_MEMORY_DOWN) {
        cut(cable);
    } else if (state == BGP_MEMORY_SILENT) {
        if (!cable->held)
            cable->held = rd_zalloc(&link_memory, sizeof(*cable->held));
        retime_both(cable);
    } else if (cable->held) {
        post(&cable->end[0], PARCEL_RESUME, 0, 0);
        cable->lane->memory->routes_in_flight++;
    } else {
        bgp_session_wake(peer);
        if (bgp_memory_far_peer(peer))
            bgp_session_wake(bgp_memory_far_peer(peer));
    }
}

enum bgp_memory_state bgp_memory_state(const struct bgp_peer *peer)
{
    return cable_of(peer->session.memory)->state;
}

rd_time bgp_memory_delay(const struct bgp_peer *peer)
{
    return cable_of(peer->session.memory)->lane->lane.delay;
}

struct bgp_peer *bgp_memory_far_peer(const struct bgp_peer *peer)
{
    return peer->session.memory ? far_end(peer->session.memory)->owner : NULL;
}

size_t bgp_memory_in_flight(const struct bgp_shared *shared)
{
    return shared->memory ? shared->memory->in_flight : 0;
}

size_t bgp_memory_routes_in_flight(const struct bgp_shared *shared)
{
    return shared->memory ? shared->memory->routes_in_flight : 0;
}

void bgp_memory_shared_free(struct bgp_shared *shared)
{
    struct bgp_memory_shared *memory = shared->memory;
    struct rd_btree_cursor cursor;

    if (!memory)
        return;
    for (bool more = rd_btree_seek(&memory->lanes, NULL, &cursor); more;
         more = rd_btree_next(&memory->lanes, &cursor)) {
        struct shared_lane *lane = cursor.value->pointer;

        bgp_lane_flush(&lane->lane);
        rd_free(&link_memory, lane);
    }
    rd_btree_clear(&memory->lanes);
    rd_free(&link_memory, memory);
}
