#include <inttypes.h>

#include <rondo/base/json.h>

#include "snmp/agentx/session.h"

struct counter {
    const char *key, *label;
    uint64_t value;
};

static const char *state_name(const struct rd_agentx *agent)
{
    if (agent->state == AGENTX_IN_SESSION)
        return rd_agentx_is_registered(agent) ? "registered" : "registering";
    return agent->state == AGENTX_STOPPED ? "stopped" : "connecting";
}

static const char *region_state(const struct agentx_region *region)
{
    return region->registered ? "registered" : region->refusal ? "refused" : "waiting";
}

static void show_text(const struct rd_agentx *agent, const struct counter *counters, size_t count,
                      struct rd_buf *out)
{
    rd_buf_printf(out, "Master: %s\nState: %s\n", agent->address, state_name(agent));
    if (agent->last_error[0])
        rd_buf_printf(out, "Last error: %s\n", agent->last_error);
    for (size_t i = 0; i < count; i++)
        rd_buf_printf(out, "%s: %" PRIu64 "\n", counters[i].label, counters[i].value);
    rd_buf_puts(out, "Subtrees:\n");
    for (unsigned i = 0; i < agent->registry.count; i++)
        rd_buf_printf(out, "  %-24s %s\n", agent->registry.regions[i].name,
                      region_state(&agent->registry.regions[i]));
}

static void show_json(const struct rd_agentx *agent, const struct counter *counters, size_t count,
                      struct rd_buf *out)
{
    struct rd_json json;

    rd_json_init(&json, out);
    rd_json_object(&json, NULL);
    rd_json_string(&json, "master", agent->address);
    rd_json_string(&json, "state", state_name(agent));
    rd_json_string(&json, "lastError", agent->last_error[0] ? agent->last_error : NULL);
    for (size_t i = 0; i < count; i++)
        rd_json_uint(&json, counters[i].key, counters[i].value);
    rd_json_object(&json, "subtrees");
    for (unsigned i = 0; i < agent->registry.count; i++)
        rd_json_string(&json, agent->registry.regions[i].name,
                       region_state(&agent->registry.regions[i]));
    rd_json_end(&json);
    rd_json_end(&json);
}

void rd_agentx_show(const struct rd_agentx *agent, struct rd_buf *out, bool json)
{
    const struct agentx_notifications *notifications = &agent->notifications;
    const struct counter counters[] = {
        {"sessions", "Sessions opened", agent->sessions},
        {"gets", "Get requests", agent->requests[AGENTX_GET]},
        {"getNexts", "GetNext requests", agent->requests[AGENTX_GET_NEXT]},
        {"getBulks", "GetBulk requests", agent->requests[AGENTX_GET_BULK]},
        {"setsRefused", "Sets refused", agent->requests[AGENTX_TEST_SET]},
        {"valuesRead", "Values read", agent->registry.values_read},
        {"badPdus", "Bad PDUs", agent->bad_pdus},
        {"notificationsSent", "Notifications sent", notifications->sent},
        {"notificationsQueued", "Notifications queued",
         notifications->queued + notifications->unanswered},
        {"notificationsDropped", "Notifications dropped", notifications->dropped},
    };

    (json ? show_json : show_text)(agent, counters, RD_COUNT(counters), out);
}
