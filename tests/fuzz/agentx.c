/* One request from a master agent, to a subagent with a table and a scalar. */
#include "snmp/agentx/registry.h"
#include "tests/fuzz/fuzz.h"

static const void *row_after(void *context, struct rd_oid *index)
{
    static const struct rd_oid_range ranges[] = {{1, 3}, {0, 2}};
    struct rd_oid next = {.length = RD_COUNT(ranges)};

    if (!rd_oid_successor(index, ranges, RD_COUNT(ranges), next.ids))
        return NULL;
    *index = next;
    return ranges;
}

static void cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    rd_snmp_text(value, "cell", column);
}

static void scalar(void *context, struct rd_snmp_value *value)
{
    rd_snmp_gauge(value, 7);
}

static void run(struct bgp_bytes input)
{
    static const struct rd_snmp_table table = {"1.3.6.1.2.5", RD_SNMP_COLUMNS(1, 3), NULL,
                                               row_after, cell};
    struct agentx_registry registry = {0};
    struct rd_buf out = {0};

    if (input.size < AGENTX_HEADER_SIZE)
        return;
    struct agentx_header header = agentx_read_header(input.data);

    header.payload_size = (input.size - AGENTX_HEADER_SIZE) & ~3U;
    agentx_registry_add(&registry, table.oid, &table, NULL, NULL);
    agentx_registry_add(&registry, "1.3.6.1.2.4", NULL, scalar, NULL);
    agentx_answer(&registry, 0, &header, agentx_payload(&header, input.data), &out);
    fuzz_require(!out.size ||
                     agentx_read_header(out.data).payload_size == out.size - AGENTX_HEADER_SIZE,
                 "an answer is one whole PDU");
    agentx_registry_free(&registry);
    rd_buf_free(&out);
}

#define IDS "00000000 00000001 00000002 00000000 "
#define RANGE "05020000 00000005 00000001 00000002 00000001 00000001 00000000 "

static const char *const seeds[] = {
    "01051000" IDS RANGE,
    "01060000" IDS "01020100 04000000 01020000 06000000",
    "01071000" IDS "0001 0010" RANGE RANGE,
    "01081800" IDS "00000001 41000000 00020000 01020000 00000004 00000007",
    NULL,
};

const struct fuzz_target fuzz_agentx = {"agentx", run, seeds, true, 3000};
