/* The inside of a subagent. */
#ifndef RONDO_AGENTX_SESSION_H
#define RONDO_AGENTX_SESSION_H

#include <sys/socket.h>

#include <rondo/base/log.h>
#include <rondo/event/loop.h>

#include "snmp/agentx/registry.h"

#define AGENTX_MAX_ENDPOINTS 4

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
    struct event_timer timer;
    struct event_job job;
    struct rd_buf in, out;
    uint32_t session, last_packet;
    rd_time backoff, heard_at;
    rd_time master_started; /* the instant of its sysUpTime 0 */
    bool pinged, knows_uptime;

    char last_error[128];
    struct rd_log_limit log_limit;
    uint64_t sessions, requests[AGENTX_TEST_SET + 1], bad_pdus;
};

/* Starts a PDU of the session. A notification's packet number is odd, and no other's is. */
size_t agentx_begin_request(struct rd_agentx *agent, enum agentx_type type);

/* Moves queued notifications to the output, a few at a time. */
void agentx_notifications_send(struct rd_agentx *agent);
void agentx_notification_answered(struct agentx_notifications *notifications, bool accepted);
/* The session has ended, and perhaps the subagent has stopped. */
void agentx_notifications_abandon(struct agentx_notifications *notifications, bool queued_too);

#endif
