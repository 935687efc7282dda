/*
 * Every connection begins with a Reset Query. A cache that restarts may use its old session ID and
 * serial number for other data, and no Serial Query would show it (RFC 8210 section 5.1).
 */
#include "bgpd-sim/rpki/rtr_session.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rondo/base/log.h>
#include <rondo/base/mem.h>

#define OUR_VERSION 1
#define HEADER_SIZE 8
#define MAX_PDU_SIZE 65535
#define READ_SIZE 65536
#define MAX_ROAS 10000000
/* A late answer lets other caches take over, and a long silence ends the connection. */
#define ANSWER_TIME rd_seconds(10)
#define SILENCE_TIME rd_seconds(60)

enum pdu_type {
    SERIAL_NOTIFY,
    SERIAL_QUERY,
    RESET_QUERY,
    CACHE_RESPONSE,
    IPV4_PREFIX,
    IPV6_PREFIX = 6,
    END_OF_DATA,
    CACHE_RESET,
    ROUTER_KEY,
    ERROR_REPORT
};

enum error_code {
    CORRUPT_DATA,
    INTERNAL_ERROR,
    NO_DATA_AVAILABLE,
    INVALID_REQUEST,
    UNSUPPORTED_VERSION,
    UNSUPPORTED_PDU_TYPE,
    UNKNOWN_WITHDRAWAL,
    DUPLICATE_ANNOUNCEMENT,
    UNEXPECTED_VERSION
};

enum state {
    DISCONNECTED,
    IDLE,
    ASKED,
    RECEIVING,
    APPLYING /* what was received; nothing is read meanwhile */
};

struct change {
    struct bgp_roa roa;
    uint32_t order : 31, announces : 1;
};

struct bgp_rtr_session {
    struct bgp_rtr_status status;
    struct bgp_rpki_crew *crew;
    const struct bgp_cache *cache;
    const struct bgp_rtr_intervals *configured;
    struct bgp_rtr_intervals suggested;
    bgp_rtr_news *news;
    void *context;

    struct bgp_cache_dial dial;
    struct event_watch watch;
    struct event_timer next, late; /* `next` is for whatever the state waits for */
    uint32_t redial_delay;
    enum state state;
    uint8_t version;
    bool negotiated, notified;
    uint16_t id;
    uint32_t serial, notified_serial;
    struct bgp_rpki_records *roas; /* as of `serial`; NULL if the next query is for everything */
    struct rd_buf input, changes;
    struct bgp_rpki_work *work;
};

RD_MTYPE(session_memory, "bgpd", "RPKI cache session");

/* The limits and the defaults are those of section 6. */
#define INTERVAL(session, name, usual, longest) \
    ((session)->configured->name ?: RD_MIN((session)->suggested.name ?: (usual), (longest)))

static uint32_t retry_interval(const struct bgp_rtr_session *session)
{
    return INTERVAL(session, retry, 600U, 7200U);
}

static void wait_for(struct bgp_rtr_session *session, enum state state, rd_time time)
{
    session->state = state;
    event_timer_start(session->crew->loop, &session->next, time);
}

static void report_failing(struct bgp_rtr_session *session, const char *problem)
{
    event_timer_stop(session->crew->loop, &session->late);
    if (session->status.health == BGP_CACHE_FAILING)
        return;
    rd_log_warn("RPKI: the cache at %s port %s: %s", session->cache->host, session->cache->port,
                problem);
    bgp_rpki_release(session->status.roas);
    session->status = (struct bgp_rtr_status){.health = BGP_CACHE_FAILING};
    session->news(session->context);
}

static void forget_roas(struct bgp_rtr_session *session)
{
    bgp_rpki_release(session->roas);
    session->roas = NULL;
    rd_buf_free(&session->changes);
}

static void disconnect(struct bgp_rtr_session *session)
{
    if (event_watch_is_running(&session->watch)) {
        event_watch_stop(session->crew->loop, &session->watch);
        close(event_watch_fd(&session->watch));
    }
    bgp_cache_dial_stop(&session->dial);
    bgp_rpki_work_abandon(&session->work);
    rd_buf_free(&session->input);
    forget_roas(session);
    session->negotiated = session->notified = false;
}

/* Dialling backs off from 1 s, since a cache that restarts is back long before the retry interval.
 */
static void fail(struct bgp_rtr_session *session, const char *problem)
{
    disconnect(session);
    session->version = OUR_VERSION;
    session->redial_delay = RD_MIN(2 * session->redial_delay ?: 1, retry_interval(session));
    wait_for(session, DISCONNECTED, rd_seconds(session->redial_delay));
    report_failing(session, problem);
}

/* A cache that turns the first query away may know only version 0 (section 7). */
static void turned_away(struct bgp_rtr_session *session, const char *problem)
{
    if (session->negotiated || !session->version) {
        fail(session, problem);
        return;
    }
    disconnect(session);
    session->version = 0;
    wait_for(session, DISCONNECTED, rd_nsec(0));
}

/* Frees `body`. What we send is so little that a full socket means a cache that does not read. */
static bool send_pdu(struct bgp_rtr_session *session, enum pdu_type type, uint16_t field,
                     struct rd_buf *body)
{
    struct rd_buf pdu = {0};

    rd_buf_put8(&pdu, session->version);
    rd_buf_put8(&pdu, type);
    rd_buf_put16(&pdu, field);
    rd_buf_put32(&pdu, HEADER_SIZE + body->size);
    rd_buf_append(&pdu, body->data, body->size);

    bool sent = send(event_watch_fd(&session->watch), pdu.data, pdu.size, MSG_NOSIGNAL) ==
                (ssize_t)pdu.size;

    rd_buf_free(&pdu);
    rd_buf_free(body);
    return sent;
}

/* Tells the cache what is wrong with `pdu`, which may be empty, and hangs up. */
static void refuse(struct bgp_rtr_session *session, enum error_code code, struct bgp_bytes pdu,
                   const char *problem)
{
    struct rd_buf body = {0};

    if (!pdu.size || pdu.data[1] != ERROR_REPORT) {
        rd_buf_put32(&body, pdu.size);
        rd_buf_append(&body, pdu.data, pdu.size);
        rd_buf_put32(&body, strlen(problem));
        rd_buf_puts(&body, problem);
        send_pdu(session, ERROR_REPORT, code, &body);
    }
    fail(session, problem);
}

static void ask(struct bgp_rtr_session *session)
{
    struct rd_buf body = {0};
    bool for_changes = session->roas != NULL;

    if (for_changes)
        rd_buf_put32(&body, session->serial);
    session->notified = false;
    wait_for(session, ASKED, SILENCE_TIME);
    if (!event_timer_is_running(&session->late))
        event_timer_start(session->crew->loop, &session->late, ANSWER_TIME);
    if (!send_pdu(session, for_changes ? SERIAL_QUERY : RESET_QUERY, for_changes ? session->id : 0,
                  &body))
        fail(session, "it takes no query");
}

static int compare_changes(const void *a, const void *b)
{
    const struct change *first = a, *second = b;

    return bgp_roa_compare(&first->roa, &second->roa) ?: (int)first->order - (int)second->order;
}

/* Follows the changes from `*at` that concern `roa`. False if one contradicts `*held`. */
static bool follow_changes(struct bgp_rpki_work *work, const struct change **at,
                           const struct bgp_roa *roa, bool *held)
{
    const struct change *end = (const struct change *)(work->changes.data + work->changes.size);

    for (; *at < end && !bgp_roa_compare(&(*at)->roa, roa); *held = (*at)++->announces) {
        /* A repeat in a whole set leaves no doubt about the set. */
        if ((*at)->announces != *held || (*held && !work->base))
            continue;
        work->error_code = *held ? DUPLICATE_ANNOUNCEMENT : UNKNOWN_WITHDRAWAL;
        rd_buf_printf(&work->error, "%s ROA for %s",
                      *held ? "a repeated" : "the withdrawal of an unknown",
                      rd_prefix_text(&roa->prefix));
        return false;
    }
    return true;
}

/* On the pthread: merges the changes, of which there is at least one, into the base. */
static void apply_changes(struct bgp_rpki_work *work)
{
    struct bgp_rpki_records *roas = bgp_rpki_records_new(BGP_RPKI_ROAS);
    size_t count = work->changes.size / sizeof(struct change);
    const struct change *at = (const struct change *)work->changes.data, *end = at + count;
    const struct bgp_roa *old;

    qsort(work->changes.data, count, sizeof(*at), compare_changes);
    for (uint32_t i = 0; (old = bgp_roa_at(work->base, i)) || at < end;) {
        bool held = old && (at == end || bgp_roa_compare(old, &at->roa) <= 0);
        const struct bgp_roa *roa = held ? old : &at->roa;

        i += held;
        if (!follow_changes(work, &at, roa, &held)) {
            bgp_rpki_release(roas);
            return;
        }
        if (held)
            bgp_rpki_add_roa(roas, &roa->prefix, roa->max_length, roa->as, BGP_NEVER);
    }
    bgp_rpki_seal(roas);
    work->result = roas;
}

static void in_sync(struct bgp_rtr_session *session)
{
    struct event_loop *loop = session->crew->loop;
    /* A shorter time than section 6 allows is kept to, since data must not be used past it. */
    uint32_t expire = INTERVAL(session, expire, 7200U, 172800U);
    int64_t polling = INTERVAL(session, polling, 3600U, 86400U);
    bool behind = session->notified && session->notified_serial != session->serial;

    bgp_rpki_release(session->status.roas);
    session->status = (struct bgp_rtr_status){BGP_CACHE_IN_SYNC, bgp_rpki_hold(session->roas),
                                              event_loop_now(loop), expire};
    session->redial_delay = 0;
    event_timer_stop(loop, &session->late);
    /* Whatever the intervals, the ROAs of a cache that answers must not expire between polls. */
    wait_for(session, IDLE, rd_msec(behind ? 0 : RD_MIN(1000 * polling, 500 * (int64_t)expire)));
    session->news(session->context);
}

static void take_input(struct bgp_rtr_session *session);

static void changes_applied(struct bgp_rpki_work *work)
{
    struct bgp_rtr_session *session = work->context;

    session->work = NULL;
    if (!work->result) {
        refuse(session, work->error_code, (struct bgp_bytes){0}, rd_buf_text(&work->error));
        return;
    }
    forget_roas(session);
    session->roas = bgp_rpki_hold(work->result);
    event_watch_set_interest(session->crew->loop, &session->watch, EVENT_READABLE);
    in_sync(session);
    take_input(session);
}

static void take_end_of_data(struct bgp_rtr_session *session, const uint8_t *pdu)
{
    session->serial = rd_load32(pdu + 8);
    if (session->version)
        session->suggested = (struct bgp_rtr_intervals){rd_load32(pdu + 12), rd_load32(pdu + 16),
                                                        rd_load32(pdu + 20)};
    if (!session->changes.size) {
        session->roas = session->roas ?: bgp_rpki_records_new(BGP_RPKI_ROAS);
        in_sync(session);
        return;
    }
    session->work = bgp_rpki_work_start(
        session->crew, &(struct bgp_rpki_work){.run = apply_changes,
                                               .done = changes_applied,
                                               .context = session,
                                               .base = bgp_rpki_hold(session->roas),
                                               .changes = session->changes});
    session->changes = (struct rd_buf){0};
    wait_for(session, APPLYING, SILENCE_TIME);
    event_timer_stop(session->crew->loop, &session->late);
    event_watch_set_interest(session->crew->loop, &session->watch, 0);
    if (!session->work)
        fail(session, "there is no pthread to sort its ROAs");
}

static void take_prefix(struct bgp_rtr_session *session, struct bgp_bytes pdu)
{
    struct rd_addr addr =
        rd_addr_of(pdu.data[1] == IPV4_PREFIX ? AF_INET : AF_INET6, pdu.data + 12);
    unsigned length = pdu.data[9], max_length = pdu.data[10];
    size_t order = session->changes.size / sizeof(struct change);

    if (length > max_length || max_length > 8 * rd_family_bytes(addr.family)) {
        refuse(session, CORRUPT_DATA, pdu, "a ROA with impossible lengths");
    } else if (pdu.data[8] & 1 && order + (session->roas ? session->roas->count : 0) >= MAX_ROAS) {
        refuse(session, INTERNAL_ERROR, pdu, "more than 10,000,000 ROAs");
    } else if (order >= MAX_ROAS) {
        refuse(session, INTERNAL_ERROR, pdu, "more than 10,000,000 changes");
    } else {
        struct change change = {.roa = {.prefix = rd_prefix_of(&addr, length),
                                        .max_length = max_length,
                                        .as = rd_load32(pdu.data + pdu.size - 4)},
                                .order = order,
                                .announces = pdu.data[8] & 1};

        rd_buf_append(&session->changes, &change, sizeof(change));
    }
}

static void take_error(struct bgp_rtr_session *session, struct bgp_bytes pdu)
{
    unsigned code = rd_load16(pdu.data + 2);
    uint64_t text_at = pdu.size >= 16 ? 16 + (uint64_t)rd_load32(pdu.data + 8) : pdu.size;
    struct rd_buf problem = {0};

    if (code == NO_DATA_AVAILABLE) {
        /* The connection stays, so that the cache can say when it has some. */
        session->version =
            session->negotiated ? session->version : RD_MIN(session->version, pdu.data[0]);
        session->negotiated = true;
        forget_roas(session);
        wait_for(session, IDLE, rd_seconds(session->notified ? 1 : retry_interval(session)));
        report_failing(session, "it has no data");
        return;
    }
    rd_buf_printf(&problem, "it reports error %u%s", code, text_at < pdu.size ? ": " : "");
    for (uint64_t at = text_at; at < pdu.size && pdu.data[at] && problem.size < 200; at++)
        rd_buf_put8(&problem, isprint(pdu.data[at]) ? pdu.data[at] : '?');
    if (code == UNSUPPORTED_VERSION || !pdu.data[0])
        turned_away(session, rd_buf_text(&problem));
    else
        fail(session, rd_buf_text(&problem));
    rd_buf_free(&problem);
}

static void take_notify(struct bgp_rtr_session *session, const uint8_t *pdu)
{
    session->notified = true;
    session->notified_serial = rd_load32(pdu + 8);
    if (session->state != IDLE)
        return;
    if (rd_load16(pdu + 2) != session->id)
        forget_roas(session);
    ask(session);
}

/* The size that a PDU from a cache must have; 0 if there is no such PDU. */
static size_t proper_size(struct bgp_bytes pdu)
{
    static const uint8_t sizes[] = {[SERIAL_NOTIFY] = 12, [CACHE_RESPONSE] = 8, [IPV4_PREFIX] = 20,
                                    [IPV6_PREFIX] = 32,   [END_OF_DATA] = 24,   [CACHE_RESET] = 8};
    unsigned version = pdu.data[0], type = pdu.data[1];

    if (type == ROUTER_KEY)
        return pdu.size;
    return type == END_OF_DATA && !version ? 12 : type < RD_COUNT(sizes) ? sizes[type] : 0;
}

static void take_in_turn(struct bgp_rtr_session *session, struct bgp_bytes pdu)
{
    enum pdu_type type = pdu.data[1];
    uint16_t id = rd_load16(pdu.data + 2);
    bool begins_answer = type == CACHE_RESPONSE || type == CACHE_RESET;

    if (type == SERIAL_NOTIFY) {
        take_notify(session, pdu.data);
    } else if (type == CACHE_RESET && session->roas) {
        forget_roas(session);
        ask(session);
    } else if (session->state != (begins_answer ? ASKED : RECEIVING) || type == CACHE_RESET) {
        refuse(session, CORRUPT_DATA, pdu, "a PDU out of turn");
    } else if (id != session->id && (type == END_OF_DATA || (begins_answer && session->roas))) {
        refuse(session, CORRUPT_DATA, pdu, "the session ID has changed");
    } else if (type == CACHE_RESPONSE) {
        session->id = id;
        wait_for(session, RECEIVING, SILENCE_TIME);
    } else if (type == END_OF_DATA) {
        take_end_of_data(session, pdu.data);
    } else if (type != ROUTER_KEY) {
        take_prefix(session, pdu);
    }
}

static void take_pdu(struct bgp_rtr_session *session, struct bgp_bytes pdu)
{
    unsigned version = pdu.data[0], type = pdu.data[1];

    if (type == ERROR_REPORT) {
        take_error(session, pdu);
    } else if (type == SERIAL_NOTIFY && !session->negotiated) {
        session->notified = true;
    } else if (session->negotiated ? version != session->version : version > session->version) {
        refuse(session, session->negotiated ? UNEXPECTED_VERSION : UNSUPPORTED_VERSION, pdu,
               "a PDU of another version");
    } else if (!proper_size(pdu)) {
        refuse(session, UNSUPPORTED_PDU_TYPE, pdu, "a PDU of an unknown type");
    } else if (pdu.size != proper_size(pdu)) {
        refuse(session, CORRUPT_DATA, pdu, "a PDU of the wrong length");
    } else {
        session->version = version;
        session->negotiated = true;
        take_in_turn(session, pdu);
    }
}

static void take_input(struct bgp_rtr_session *session)
{
    struct rd_buf *input = &session->input;

    while (session->state != APPLYING && input->size >= HEADER_SIZE) {
        uint32_t size = rd_load32(input->data + 4);

        if (size < HEADER_SIZE || size > MAX_PDU_SIZE)
            refuse(session, CORRUPT_DATA, (struct bgp_bytes){input->data, HEADER_SIZE},
                   "what it sends is not the RPKI-to-router protocol");
        else if (size <= input->size)
            take_pdu(session, (struct bgp_bytes){input->data, size});
        else
            return;
        if (session->state != DISCONNECTED)
            rd_buf_consume(input, size);
    }
}

static void rpki_cache_readable(struct event_watch *watch, unsigned ready)
{
    struct bgp_rtr_session *session = rd_container_of(watch, struct bgp_rtr_session, watch);
    uint8_t *room = rd_buf_extend(&session->input, READ_SIZE);
    ssize_t size = recv(event_watch_fd(watch), room, READ_SIZE, 0);

    session->input.size -= READ_SIZE - RD_MAX(size, 0);
    if (size > 0) {
        if (session->state == RECEIVING)
            wait_for(session, RECEIVING, SILENCE_TIME);
        take_input(session);
    } else if (!size || errno != EAGAIN) {
        turned_away(session, size ? strerror(errno) : "it closed the connection");
    }
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_printf(out, "RPKI cache %s",
                  rd_container_of(watch, struct bgp_rtr_session, watch)->cache->host);
}

static void dialled(struct bgp_cache_dial *dial, int fd, const char *problem)
{
    struct bgp_rtr_session *session = rd_container_of(dial, struct bgp_rtr_session, dial);

    if (fd < 0) {
        fail(session, problem);
        return;
    }
    event_watch_start(session->crew->loop, &session->watch, fd, EVENT_READABLE);
    ask(session);
}

static void rpki_cache_due(struct event_timer *timer)
{
    struct bgp_rtr_session *session = rd_container_of(timer, struct bgp_rtr_session, next);
    int error;

    if (session->state == IDLE)
        ask(session);
    else if (session->state != DISCONNECTED)
        fail(session, "it does not answer");
    else if ((error = bgp_cache_dial_start(&session->dial, session->crew->loop, session->cache,
                                           dialled)))
        fail(session, strerror(error));
}

static void rpki_cache_late(struct event_timer *timer)
{
    report_failing(rd_container_of(timer, struct bgp_rtr_session, late), "its answer is late");
}

struct bgp_rtr_session *bgp_rtr_session_start(struct bgp_rpki_crew *crew,
                                              const struct bgp_cache *cache,
                                              const struct bgp_rtr_intervals *configured,
                                              bgp_rtr_news *news, void *context)
{
    struct bgp_rtr_session *session = rd_alloc(&session_memory, sizeof(*session));

    *session = (struct bgp_rtr_session){.crew = crew,
                                        .cache = cache,
                                        .configured = configured,
                                        .news = news,
                                        .context = context,
                                        .version = OUR_VERSION};
    event_watch_init(&session->watch, rpki_cache_readable, describe);
    event_timer_init(&session->next, rpki_cache_due);
    event_timer_init(&session->late, rpki_cache_late);
    event_timer_start(crew->loop, &session->late, ANSWER_TIME);
    wait_for(session, DISCONNECTED, rd_nsec(0));
    return session;
}

const struct bgp_rtr_status *bgp_rtr_session_status(const struct bgp_rtr_session *session)
{
    return &session->status;
}

bool bgp_rtr_session_is_loading(const struct bgp_rtr_session *session)
{
    return session->state == RECEIVING || session->state == APPLYING;
}

void bgp_rtr_session_stop(struct bgp_rtr_session *session)
{
    if (!session)
        return;
    disconnect(session);
    event_timer_stop(session->crew->loop, &session->next);
    event_timer_stop(session->crew->loop, &session->late);
    bgp_rpki_release(session->status.roas);
    rd_free(&session_memory, session);
}
