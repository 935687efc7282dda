/*
 * A read-only AgentX subagent (RFC 2741) on an event loop. It never blocks: it joins the master
 * agent whenever there is one, and joins again after the master stalls, restarts or misbehaves.
 * The master is timed in real time, even if the loop's clock is virtual.
 */
#ifndef RONDO_AGENTX_AGENTX_H
#define RONDO_AGENTX_AGENTX_H

#include <rondo/base/buf.h>
#include <rondo/base/clock.h>

#include "table.h"

RD_BEGIN_DECLS

/* Where net-snmp's master listens. */
#define RD_AGENTX_DEFAULT_ADDRESS "/var/agentx/master"
/* A PDU that claims more bytes ends the session. */
#define RD_AGENTX_MAX_PDU (1u << 20)
/* Further notifications are dropped, and counted, while this many wait for the master. */
#define RD_AGENTX_MAX_NOTIFICATIONS 4096

struct event_loop;
struct rd_agentx;

/*
 * A stopped subagent. `address` is a socket's path, "unix:PATH", "tcp:HOST:PORT" or NULL for the
 * default. HOST is looked up now. On failure returns NULL and points `error` at the reason.
 */
struct rd_agentx *rd_agentx_new(struct event_loop *loop, const char *description,
                                const char *address, const char **error);
/* Stops and frees the subagent, which may be NULL. */
void rd_agentx_free(struct rd_agentx *agent);

/*
 * Serve a table, which must outlast the subagent, or the scalar `oid` (without its ".0"), in place
 * of the master's own. False if the OID is malformed, or overlaps one that is already served.
 */
bool rd_agentx_add_table(struct rd_agentx *agent, const struct rd_snmp_table *table, void *context);
bool rd_agentx_add_scalar(struct rd_agentx *agent, const char *oid, rd_snmp_scalar *read,
                          void *context);

/* Join the master and keep doing so; and leave it. Both are harmless twice. */
void rd_agentx_start(struct rd_agentx *agent);
void rd_agentx_stop(struct rd_agentx *agent);
/* Whether the master has accepted the session and everything that it serves. */
bool rd_agentx_is_registered(const struct rd_agentx *agent);

/*
 * Queues the notification `oid` with the present values of `objects`, a list that ends with NULL.
 * They are scalars, and columns whose row is `index`, that this subagent serves. It waits for an
 * absent master for a minute. A stopped subagent does nothing.
 */
void rd_agentx_notify(struct rd_agentx *agent, const char *oid, const char *const *objects,
                      const struct rd_oid *index);

/* A TimeStamp: the master's sysUpTime at this instant of the loop's clock; 0 if before its start.
 */
uint32_t rd_agentx_timestamp(const struct rd_agentx *agent, rd_time instant);
/* Appends the state and counters, for `show agentx [json]`. */
void rd_agentx_show(const struct rd_agentx *agent, struct rd_buf *out, bool json);

RD_END_DECLS

#endif
