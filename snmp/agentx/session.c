/*
 * The connection to the master:
 *
 *     STOPPED -> WAITING -> OPENING -> IN_SESSION
 *                   ^----------'-----------'        on any failure, after a growing pause
 *
 * A request costs one read and one write. Reading stops while the master leaves our answers
 * unread, so memory is bounded. One timer does the dialling, the pings and the time-outs.
 */
#include "snmp/agentx/session.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_BACKOFF_MS = 50,
    LONGEST_BACKOFF_MS = 1000,
    CHECK_S = 5, /* silent this long, the master is pinged; this long again, it is given up */
    ANSWER_TIMEOUT_S = 5, /* what we ask the master to allow us */
    PRIORITY = 100,       /* below 127, so it overrides net-snmp's own */
    READ_BYTES = 16384,
    BACKED_UP_BYTES = 262144,
};

size_t agentx_begin_request(struct rd_agentx *agent, enum agentx_type type)
{
    agent->last_packet = agent->last_packet % UINT32_MAX + 1;
    return agentx_begin_pdu(&agent->out, &(struct agentx_header){.type = type,
                                                                 .session = agent->session,
                                                                 .packet = agent->last_packet});
}

/* Returns 0 or an errno. */
static int write_output(struct rd_agentx *agent)
{
    ssize_t size = agent->out.size ? send(event_watch_fd(&agent->watch), agent->out.data,
                                          agent->out.size, MSG_NOSIGNAL)
                                   : 0;

    if (size < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : errno;
    rd_buf_consume(&agent->out, size);
    return 0;
}

static void hang_up(struct rd_agentx *agent, enum agentx_close_reason reason)
{
    if (agent->state == AGENTX_IN_SESSION && reason) {
        size_t start = agentx_begin_request(agent, AGENTX_CLOSE);

        rd_buf_put32(&agent->out, reason << 24);
        agentx_end_pdu(&agent->out, start);
        write_output(agent);
    }
    if (event_watch_is_running(&agent->watch)) {
        event_watch_stop(agent->loop, &agent->watch);
        close(event_watch_fd(&agent->watch));
    }
    event_job_stop(agent->loop, &agent->job);
    agentx_registry_end_request(&agent->registry);
    rd_buf_free(&agent->in);
    rd_buf_free(&agent->out);
    agentx_notifications_abandon(&agent->notifications, false);
    for (unsigned i = 0; i < agent->registry.count; i++) {
        struct agentx_region *region = &agent->registry.regions[i];

        region->registered = false;
        region->packet = region->refusal = 0;
    }
    agent->session = agent->ping_packet = 0;
}

/* Ends the connection and plans the next. A failure that repeats is logged once. */
RD_PRINTF(3, 4)
static void fail(struct rd_agentx *agent, enum agentx_close_reason reason, const char *format, ...)
{
    char error[sizeof(agent->last_error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error, sizeof(error), format, arguments);
    va_end(arguments);
    if (agent->state == AGENTX_IN_SESSION || strcmp(error, agent->last_error) != 0)
        rd_log_limited(&agent->log_limit, agentx_alarm_now(&agent->alarm), LOG_WARNING,
                       "agentx: %s: %s; will keep trying", agent->address, error);
    memcpy(agent->last_error, error, sizeof(error));
    /* Each of a host's addresses gets its turn within one pause. */
    if (agent->state != AGENTX_IN_SESSION)
        agent->endpoint = (agent->endpoint + 1) % agent->endpoints.count;
    hang_up(agent, reason);
    agent->state = AGENTX_WAITING;
    agentx_alarm_start(&agent->alarm, rd_nsec(agent->backoff.ns / agent->endpoints.count));
    agent->backoff.ns = RD_MIN(2 * agent->backoff.ns, rd_msec(LONGEST_BACKOFF_MS).ns);
}

static void register_regions(struct rd_agentx *agent)
{
    for (unsigned i = 0; i < agent->registry.count; i++) {
        struct agentx_region *region = &agent->registry.regions[i];
        size_t start;

        if (region->registered || region->packet)
            continue;
        start = agentx_begin_request(agent, AGENTX_REGISTER);
        rd_buf_put32(&agent->out, PRIORITY << 16);
        agentx_put_oid(&agent->out, &region->oid);
        agentx_end_pdu(&agent->out, start);
        region->packet = agent->last_packet;
    }
}

static void registration_answered(struct rd_agentx *agent, struct agentx_region *region,
                                  uint16_t error)
{
    if (error && error != region->refusal && error != AGENTX_NOT_OPEN)
        rd_log_warn("agentx: %s: the master refuses %s with error %u%s; will keep trying",
                    agent->address, region->name, error,
                    error == AGENTX_DUPLICATE_REGISTRATION ? " (another subagent serves it)" : "");
    region->packet = 0;
    region->refusal = error;
    region->registered = !error;
}

static void opened(struct rd_agentx *agent, uint32_t session, uint32_t uptime)
{
    rd_time started = rd_time_sub(event_loop_now(agent->loop), rd_msec(10 * (int64_t)uptime));
    int64_t drift_ms = rd_to_msec(rd_time_sub(started, agent->master_started));

    /* Timestamps must not wander when we rejoin the same master. */
    if (!agent->knows_uptime || drift_ms > 100 || drift_ms < -100)
        agent->master_started = started;
    agent->knows_uptime = true;
    agent->session = session;
    agent->state = AGENTX_IN_SESSION;
    agent->packet_at_check = agent->last_packet;
    agent->sessions++;
    rd_log_limited(&agent->log_limit, agentx_alarm_now(&agent->alarm), LOG_INFO,
                   "agentx: %s: joined the master agent", agent->address);
    register_regions(agent);
}

/* False if nothing of the session's awaits this packet's answer. */
static bool request_answered(struct rd_agentx *agent, uint32_t packet, uint16_t error)
{
    for (unsigned i = 0; i < agent->registry.count; i++) {
        if (agent->registry.regions[i].packet == packet) {
            registration_answered(agent, &agent->registry.regions[i], error);
            return true;
        }
    }
    return packet == agent->ping_packet ||
           agentx_notification_answered(&agent->notifications, packet, !error);
}

/* One that is malformed, or answers nothing, is dropped (7.2.2). */
static void take_response(struct rd_agentx *agent, const struct agentx_header *header,
                          struct agentx_reader payload)
{
    uint32_t uptime = agentx_read32(&payload);
    uint16_t error = agentx_read16(&payload);
    bool opening = agent->state == AGENTX_OPENING;

    if (payload.bytes.failed || !header->packet ||
        !(opening ? header->packet == agent->last_packet
                  : request_answered(agent, header->packet, error)))
        agent->bad_pdus++;
    else if (opening && error)
        fail(agent, AGENTX_REASON_NONE, "the master refuses the session with error %u", error);
    else if (opening)
        opened(agent, header->session, uptime);
    else if (error == AGENTX_NOT_OPEN)
        fail(agent, AGENTX_REASON_NONE, "the master has forgotten the session");
}

static void take_close(struct rd_agentx *agent, unsigned reason)
{
    static const char *const names[] = {"unknown",  "other",    "parse errors", "protocol errors",
                                        "timeouts", "shutdown", "by a manager"};

    fail(agent, AGENTX_REASON_NONE, "the master closed the session with reason %u (%s)", reason,
         names[reason < RD_COUNT(names) ? reason : 0]);
}

static void take_pdu(struct rd_agentx *agent, const struct agentx_header *header)
{
    struct agentx_reader payload = agentx_payload(header, agent->in.data);
    bool opening = agent->state == AGENTX_OPENING;
    /* Until the master has answered Open, whichever session it names is not ours. */
    uint32_t session = opening ? ~header->session : agent->session;

    agent->heard_at = agentx_alarm_now(&agent->alarm);
    agent->pinged = false;
    if (header->type == AGENTX_RESPONSE) {
        take_response(agent, header, payload);
    } else if (header->type == AGENTX_CLOSE && header->session == session) {
        take_close(agent, rd_read8(&payload.bytes));
    } else {
        agent->bad_pdus += agentx_answer(&agent->registry, session, header, payload, &agent->out) ==
                           AGENTX_PARSE_ERROR;
        if (header->type < RD_COUNT(agent->requests))
            agent->requests[header->type] += !agent->registry.unfinished;
    }
}

/* Whether a whole PDU is waiting. A header that cannot be trusted ends the session. */
static bool peek_pdu(struct rd_agentx *agent, struct agentx_header *header)
{
    if (agent->in.size < AGENTX_HEADER_SIZE)
        return false;
    *header = agentx_read_header(agent->in.data);
    if (header->version != AGENTX_VERSION || header->payload_size % 4)
        fail(agent, AGENTX_REASON_PARSE_ERROR, "the master sent something that is not AgentX");
    else if (header->payload_size > RD_AGENTX_MAX_PDU)
        fail(agent, AGENTX_REASON_PARSE_ERROR, "the master sent a PDU of more than %u bytes",
             RD_AGENTX_MAX_PDU);
    else
        return agent->in.size - AGENTX_HEADER_SIZE >= header->payload_size;
    agent->bad_pdus++;
    return false;
}

/* Does what can be done without waiting, and says what to wait for. */
static void serve(struct rd_agentx *agent)
{
    struct agentx_header header;
    bool more;
    int error;

    while ((more = peek_pdu(agent, &header)) && agent->out.size < BACKED_UP_BYTES &&
           !event_job_should_yield(agent->loop)) {
        take_pdu(agent, &header);
        if (agent->state == AGENTX_WAITING)
            return;
        if (agent->registry.unfinished)
            break;
        rd_buf_consume(&agent->in, AGENTX_HEADER_SIZE + header.payload_size);
    }
    if (agent->state == AGENTX_WAITING)
        return;
    if (agent->state == AGENTX_IN_SESSION && agent->out.size < BACKED_UP_BYTES)
        agentx_notifications_send(agent);
    error = write_output(agent);
    if (error) {
        fail(agent, AGENTX_REASON_NONE, "%s", strerror(error));
        return;
    }
    if (more && agent->out.size < BACKED_UP_BYTES)
        event_job_start(agent->loop, &agent->job);
    event_watch_set_interest(agent->loop, &agent->watch,
                             (more ? 0 : EVENT_READABLE) | (agent->out.size ? EVENT_WRITABLE : 0));
}

static bool agentx_work(struct event_job *job)
{
    serve(rd_container_of(job, struct rd_agentx, job));
    return false;
}

static void agentx_ready(struct event_watch *watch, unsigned ready)
{
    struct rd_agentx *agent = rd_container_of(watch, struct rd_agentx, watch);

    if (ready & EVENT_READABLE) {
        uint8_t bytes[READ_BYTES];
        ssize_t size = recv(event_watch_fd(watch), bytes, sizeof(bytes), 0);

        if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR)) {
            fail(agent, AGENTX_REASON_NONE, "%s", size ? strerror(errno) : "the master hung up");
            return;
        }
        rd_buf_append(&agent->in, bytes, RD_MAX(size, 0));
    }
    serve(agent);
}

static void dial(struct rd_agentx *agent)
{
    const struct sockaddr *address =
        (struct sockaddr *)&agent->endpoints.addresses[agent->endpoint];
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;
    size_t start;

    if (fd >= 0)
        event_watch_start(agent->loop, &agent->watch, fd, EVENT_READABLE | EVENT_WRITABLE);
    if (fd < 0 ||
        (connect(fd, address, agent->endpoints.sizes[agent->endpoint]) && errno != EINPROGRESS)) {
        fail(agent, AGENTX_REASON_NONE, "%s", strerror(errno));
        return;
    }
    if (address->sa_family != AF_UNIX)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    agent->state = AGENTX_OPENING;
    start = agentx_begin_request(agent, AGENTX_OPEN);
    rd_buf_put32(&agent->out, ANSWER_TIMEOUT_S << 24);
    agentx_put_oid(&agent->out, NULL);
    agentx_put_octets(&agent->out, agent->description, strnlen(agent->description, 255));
    agentx_end_pdu(&agent->out, start);
    agentx_alarm_start(&agent->alarm, rd_seconds(CHECK_S));
}

static void check_session(struct rd_agentx *agent)
{
    rd_time silence = rd_time_sub(agentx_alarm_now(&agent->alarm), agent->heard_at);

    agent->backoff = rd_msec(FIRST_BACKOFF_MS);
    if (rd_to_seconds(silence) >= CHECK_S - 1) {
        agentx_end_pdu(&agent->out, agentx_begin_request(agent, AGENTX_PING));
        agent->pinged = true;
        agent->ping_packet = agent->last_packet;
    }
    agentx_notifications_give_up(&agent->notifications, agent->packet_at_check);
    register_regions(agent);
    agent->packet_at_check = agent->last_packet;
    agentx_alarm_start(&agent->alarm, rd_seconds(CHECK_S));
    serve(agent);
}

static bool registration_is_overdue(const struct rd_agentx *agent)
{
    for (unsigned i = 0; i < agent->registry.count; i++) {
        uint32_t packet = agent->registry.regions[i].packet;

        if (packet && !agentx_packet_is_after(packet, agent->packet_at_check))
            return true;
    }
    return false;
}

static void agentx_timer(struct event_timer *timer)
{
    struct rd_agentx *agent = rd_container_of(timer, struct rd_agentx, alarm.timer);

    if (agent->state == AGENTX_WAITING)
        dial(agent);
    else if (agent->state == AGENTX_OPENING || agent->pinged || registration_is_overdue(agent))
        fail(agent, AGENTX_REASON_TIMEOUTS, "the master does not answer");
    else
        check_session(agent);
}

static void describe(const struct event_watch *watch, struct rd_buf *out)
{
    rd_buf_printf(out, "agentx %s", rd_container_of(watch, struct rd_agentx, watch)->address);
}

void agentx_session_init(struct rd_agentx *agent)
{
    event_watch_init(&agent->watch, agentx_ready, describe);
    agentx_alarm_init(&agent->alarm, agent->loop, agentx_timer);
    event_job_init(&agent->job, agentx_work);
}

void agentx_session_update(struct rd_agentx *agent)
{
    if (agent->state == AGENTX_IN_SESSION) {
        register_regions(agent);
        event_job_start(agent->loop, &agent->job);
    }
}

void rd_agentx_start(struct rd_agentx *agent)
{
    if (agent->state != AGENTX_STOPPED)
        return;
    agent->state = AGENTX_WAITING;
    agent->backoff = rd_msec(FIRST_BACKOFF_MS);
    agentx_alarm_start(&agent->alarm, rd_nsec(0));
}

void rd_agentx_stop(struct rd_agentx *agent)
{
    hang_up(agent, AGENTX_REASON_SHUTDOWN);
    agentx_notifications_abandon(&agent->notifications, true);
    agentx_alarm_stop(&agent->alarm);
    agent->state = AGENTX_STOPPED;
}
