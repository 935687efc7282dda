/* A subagent's life, and what it serves. Its connection to the master is in session.c. */
#include <rondo/base/mem.h>

#include "snmp/agentx/session.h"

RD_MTYPE(agent_type, "agentx", "AgentX subagent");

struct rd_agentx *rd_agentx_new(struct event_loop *loop, const char *description,
                                const char *address, const char **error)
{
    struct agentx_endpoints endpoints;
    struct rd_agentx *agent;

    address = address ? address : RD_AGENTX_DEFAULT_ADDRESS;
    *error = agentx_parse_address(address, &endpoints);
    if (*error)
        return NULL;
    agent = rd_zalloc(&agent_type, sizeof(*agent));
    agent->loop = loop;
    agent->description = rd_strdup(&agent_type, description);
    agent->address = rd_strdup(&agent_type, address);
    agent->endpoints = endpoints;
    agentx_session_init(agent);
    return agent;
}

void rd_agentx_free(struct rd_agentx *agent)
{
    if (!agent)
        return;
    rd_agentx_stop(agent);
    agentx_registry_free(&agent->registry);
    rd_free(&agent_type, agent->description);
    rd_free(&agent_type, agent->address);
    rd_free(&agent_type, agent);
}

static bool add(struct rd_agentx *agent, const char *oid, const struct rd_snmp_table *table,
                rd_snmp_scalar *scalar, void *context)
{
    if (!agentx_registry_add(&agent->registry, oid, table, scalar, context))
        return false;
    agentx_session_update(agent);
    return true;
}

bool rd_agentx_add_table(struct rd_agentx *agent, const struct rd_snmp_table *table, void *context)
{
    return add(agent, table->oid, table, NULL, context);
}

bool rd_agentx_add_scalar(struct rd_agentx *agent, const char *oid, rd_snmp_scalar *read,
                          void *context)
{
    return add(agent, oid, NULL, read, context);
}

bool rd_agentx_is_registered(const struct rd_agentx *agent)
{
    for (unsigned i = 0; i < agent->registry.count; i++)
        if (!agent->registry.regions[i].registered)
            return false;
    return agent->state == AGENTX_IN_SESSION;
}

uint32_t rd_agentx_timestamp(const struct rd_agentx *agent, rd_time instant)
{
    if (!agent->knows_uptime || instant.ns <= 0 || rd_time_before(instant, agent->master_started))
        return 0;
    return (uint32_t)(rd_to_msec(rd_time_sub(instant, agent->master_started)) / 10);
}
