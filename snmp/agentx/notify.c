/*
 * Notifications wait here, encoded, and only a few are with the master at once: a burst must not
 * get ahead of the answers to its requests, nor fill the socket of one that has stopped reading.
 */
#include <string.h>

#include "snmp/agentx/session.h"

#define PATIENCE_S 60

static const struct rd_oid snmp_trap_oid = {11, {1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0}};

struct record {
    rd_time made;
    size_t size;
};

static struct record first_record(const struct agentx_notifications *notifications)
{
    struct record record;

    memcpy(&record, notifications->queue.data, sizeof(record));
    return record;
}

static void remove_first(struct agentx_notifications *notifications)
{
    rd_buf_consume(&notifications->queue, sizeof(struct record) + first_record(notifications).size);
    if (!--notifications->queued)
        rd_buf_free(&notifications->queue);
}

/* The master stamps a notification with the present time, so an old one would mislead. */
static void drop_old(struct agentx_notifications *notifications, rd_time now)
{
    while (notifications->queued &&
           rd_to_seconds(rd_time_sub(now, first_record(notifications).made)) >= PATIENCE_S) {
        remove_first(notifications);
        notifications->dropped++;
    }
}

static void put_object(struct agentx_registry *registry, const char *object,
                       const struct rd_oid *index, struct rd_buf *out)
{
    struct rd_oid name;
    bool is_scalar = false;

    if (!rd_oid_parse(object, &name))
        return;
    for (unsigned i = 0; i < registry->count; i++)
        is_scalar |= !rd_oid_compare(&registry->regions[i].oid, &name);
    if (is_scalar)
        rd_oid_append(&name, 0);
    else if (index)
        agentx_oid_extend(&name, index, 0);
    agentx_registry_get(registry, &name);
    if (registry->value.type < AGENTX_NO_SUCH_OBJECT)
        agentx_put_varbind(out, &name, &registry->value);
}

void rd_agentx_notify(struct rd_agentx *agent, const char *oid, const char *const *objects,
                      const struct rd_oid *index)
{
    struct agentx_notifications *notifications = &agent->notifications;
    struct rd_buf *queue = &notifications->queue;
    struct record record = {agentx_alarm_now(&agent->alarm), 0};
    struct rd_oid kind;
    size_t start;

    if (agent->state == AGENTX_STOPPED)
        return;
    drop_old(notifications, record.made);
    if (notifications->queued == RD_AGENTX_MAX_NOTIFICATIONS || !rd_oid_parse(oid, &kind)) {
        notifications->dropped++;
        return;
    }
    start = queue->size;
    rd_buf_extend(queue, sizeof(record));
    rd_snmp_oid(&agent->registry.value, &kind);
    agentx_put_varbind(queue, &snmp_trap_oid, &agent->registry.value);
    for (; objects && *objects; objects++)
        put_object(&agent->registry, *objects, index, queue);
    record.size = queue->size - start - sizeof(record);
    memcpy(queue->data + start, &record, sizeof(record));
    notifications->queued++;
    if (agent->state == AGENTX_IN_SESSION)
        event_job_start(agent->loop, &agent->job);
}

void agentx_notifications_send(struct rd_agentx *agent)
{
    struct agentx_notifications *notifications = &agent->notifications;

    if (notifications->queued)
        drop_old(notifications, agentx_alarm_now(&agent->alarm));
    while (notifications->queued && notifications->unanswered < AGENTX_WINDOW) {
        size_t start = agentx_begin_request(agent, AGENTX_NOTIFY);

        rd_buf_append(&agent->out, notifications->queue.data + sizeof(struct record),
                      first_record(notifications).size);
        agentx_end_pdu(&agent->out, start);
        remove_first(notifications);
        notifications->packets[notifications->unanswered++] = agent->last_packet;
    }
}

static void settle(struct agentx_notifications *notifications, unsigned at, bool accepted)
{
    notifications->packets[at] = notifications->packets[--notifications->unanswered];
    notifications->sent += accepted;
    notifications->dropped += !accepted;
}

bool agentx_notification_answered(struct agentx_notifications *notifications, uint32_t packet,
                                  bool accepted)
{
    for (unsigned i = 0; i < notifications->unanswered; i++) {
        if (notifications->packets[i] == packet) {
            settle(notifications, i, accepted);
            return true;
        }
    }
    return false;
}

void agentx_notifications_give_up(struct agentx_notifications *notifications, uint32_t packet)
{
    for (unsigned i = notifications->unanswered; i-- > 0;)
        if (!agentx_packet_is_after(notifications->packets[i], packet))
            settle(notifications, i, false);
}

void agentx_notifications_abandon(struct agentx_notifications *notifications, bool queued_too)
{
    notifications->dropped += notifications->unanswered;
    notifications->unanswered = 0;
    if (!queued_too)
        return;
    notifications->dropped += notifications->queued;
    notifications->queued = 0;
    rd_buf_free(&notifications->queue);
}
