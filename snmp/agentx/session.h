/* The inside of a subagent. */
#ifndef RONDO_AGENTX_SESSION_H
#define RONDO_AGENTX_SESSION_H

#include <sys/socket.h>

#include <rondo/base/log.h>

#include "snmp/agentx/alarm.h"
#include "snmp/agentx/registry.h"

#define AGENTX_MAX_ENDPOINTS 4
/* How many notifications may be with the master at once. */
#define AGENTX_WINDOW 16

/* A host's name may stand for several addresses. */
struct agentx_endpoints {
    struct sockaddr_storage addresses[AGENTX_MAX_ENDPOINTS];
    socklen_t sizes[AGENTX_MAX_ENDPOINTS];
    unsigned count;
};

/* Returns NULL, or what is wrong with `text`. */
const char *agentx_parse_address(const char *text, struct agentx_endpoints *endpoints);

enum agentx_state {
    AGENTX_STOPPED,
    AGENTX_WAITING, /* to dial again */
    AGENTX_OPENING,
    AGENTX_IN_SESSION,
};

struct agentx_notifications {
    struct rd_buf queue; /* for each: when it was made, its size, and its varbinds */
    unsigned queued, unanswered;
    uint32_t packets[AGENTX_WINDOW]; /* of the unanswered ones */
    uint64_t sent, dropped;
};

struct rd_agentx {
    struct event_loop *loop;
    char *description, *address;
    struct agentx_endpoints endpoints;
    unsigned endpoint;
    struct agentx_registry registry;
    struct agentx_notifications notifications;

    enum agentx_state state;
    struct event_watch watch;
    struct agentx_alarm alarm;
    struct event_job job;
    struct rd_buf in, out;
    uint32_t session, last_packet, ping_packet;
    uint32_t packet_at_check; /* `last_packet` at the last check of the session */
    rd_time backoff, heard_at;
    rd_time master_started; /* the instant of its sysUpTime 0 */
    bool pinged, knows_uptime;

    char last_error[128];
    struct rd_log_limit log_limit;
    uint64_t sessions, requests[AGENTX_TEST_SET + 1], bad_pdus;
};

/* Prepares the handles of a stopped subagent. */
void agentx_session_init(struct rd_agentx *agent);
/* Registers new regions, if there is a session. */
void agentx_session_update(struct rd_agentx *agent);
/* Starts a PDU of the session, numbered `last_packet`, which is never 0. */
size_t agentx_begin_request(struct rd_agentx *agent, enum agentx_type type);

/* Packet numbers wrap. */
static inline bool agentx_packet_is_after(uint32_t packet, uint32_t other)
{
    return (int32_t)(packet - other) > 0;
}

/* Moves queued notifications to the output, a few at a time. */
void agentx_notifications_send(struct rd_agentx *agent);
/* False if no notification awaits this packet's answer. */
bool agentx_notification_answered(struct agentx_notifications *notifications, uint32_t packet,
                                  bool accepted);
/* Stops waiting for the answers to packets up to this one. */
void agentx_notifications_give_up(struct agentx_notifications *notifications, uint32_t packet);
/* The session has ended, and perhaps the subagent has stopped. */
void agentx_notifications_abandon(struct agentx_notifications *notifications, bool queued_too);

#endif
