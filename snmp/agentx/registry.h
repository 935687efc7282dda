/* What a subagent serves, in OID order, and the answers to requests about it. No I/O. */
#ifndef RONDO_AGENTX_REGISTRY_H
#define RONDO_AGENTX_REGISTRY_H

#include "snmp/agentx/pdu.h"

/* A table or a scalar. */
struct agentx_region {
    struct rd_oid oid;
    const struct rd_snmp_table *table;
    rd_snmp_scalar *scalar;
    void *context;
    bool complained;

    /* The session's. */
    char *name;
    uint32_t packet; /* of the Register that awaits an answer, or 0 */
    bool registered;
    uint16_t refusal;
};

struct agentx_registry {
    struct agentx_region *regions;
    unsigned count;
    unsigned recent;            /* the region of the last successor, where a walk goes on */
    struct rd_snmp_value value; /* the result of the last look-up */
    uint64_t values_read;

    /*
     * A search has stopped part-way, so its result means nothing. The request is answered afresh
     * later, and leaps over `gaps`, the stretches of tables that it has found to be empty.
     */
    bool unfinished;
    struct rd_buf gaps;
};

/* False if `oid` is malformed or overlaps another. One of `table` and `scalar` is NULL. */
bool agentx_registry_add(struct agentx_registry *registry, const char *oid,
                         const struct rd_snmp_table *table, rd_snmp_scalar *scalar, void *context);
void agentx_registry_free(struct agentx_registry *registry);
/* Forgets the request that was being answered. */
void agentx_registry_end_request(struct agentx_registry *registry);

/* Sets `value` to the instance's, or to noSuchObject or noSuchInstance. */
void agentx_registry_get(struct agentx_registry *registry, const struct rd_oid *name);
/*
 * Moves `name` to the first instance after it (or at it, with `include`) and before `end`, unless
 * that is empty, and sets `value`. If there is none, sets endOfMibView and returns false.
 * It also returns false once `unfinished` is set.
 */
bool agentx_registry_next(struct agentx_registry *registry, struct rd_oid *name, bool include,
                          const struct rd_oid *end);

/*
 * Appends the Response, if one is due, to a request that is addressed to `session`; returns its
 * error. If it leaves `unfinished` set, it has appended nothing and wants the same request again.
 */
enum agentx_error agentx_answer(struct agentx_registry *registry, uint32_t session,
                                const struct agentx_header *request, struct agentx_reader payload,
                                struct rd_buf *out);

#endif
