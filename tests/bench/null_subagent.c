/*
 * The ceiling for a walk: a subagent that does no work. It blocks on its socket and answers each
 * GetNext by adding one to the OID. Usage: null_subagent SOCKET TABLE FIRST-ROW ROWS
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "snmp/agentx/session.h"

static int master;
static uint8_t pdu[4096];
static struct rd_buf out;

static void send_pdu(void)
{
    agentx_end_pdu(&out, 0);
    if (write(master, out.data, out.size) < 0)
        exit(1);
    rd_buf_clear(&out);
}

/* The master has one request outstanding, so one read is one PDU. */
static struct agentx_header receive_pdu(void)
{
    if (read(master, pdu, sizeof(pdu)) < AGENTX_HEADER_SIZE)
        exit(0);
    return agentx_read_header(pdu);
}

static void join(const struct rd_oid *table)
{
    struct agentx_header header = {.type = AGENTX_OPEN};

    agentx_begin_pdu(&out, &header);
    rd_buf_put32(&out, 0);
    agentx_put_oid(&out, NULL);
    agentx_put_octets(&out, "null", 4);
    send_pdu();
    header = (struct agentx_header){.type = AGENTX_REGISTER, .session = receive_pdu().session};
    agentx_begin_pdu(&out, &header);
    rd_buf_put32(&out, 100 << 16);
    agentx_put_oid(&out, table);
    send_pdu();
    receive_pdu();
}

int main(int argc, char **argv)
{
    struct agentx_endpoints address;
    struct rd_snmp_value value = {0};
    struct rd_oid table, first, name;
    unsigned long rows;

    if (argc != 5 || agentx_parse_address(argv[1], &address) || !rd_oid_parse(argv[2], &table) ||
        !rd_oid_parse(argv[3], &first))
        return 2;
    rows = strtoul(argv[4], NULL, 10);
    master = socket(address.addresses[0].ss_family, SOCK_STREAM, 0);
    if (connect(master, (struct sockaddr *)address.addresses, address.sizes[0]) < 0) {
        perror(argv[1]);
        return 1;
    }
    join(&table);
    for (;;) {
        struct agentx_header header = receive_pdu();
        struct agentx_reader payload = agentx_payload(&header, pdu);

        agentx_read_oid(&payload, &name);
        rd_snmp_integer(&value, 1);
        if (name.length != first.length)
            name = first;
        else if (++name.ids[name.length - 1] >= rows)
            agentx_value_reset(&value, AGENTX_END_OF_MIB_VIEW);
        header.type = AGENTX_RESPONSE;
        agentx_begin_pdu(&out, &header);
        rd_buf_put32(&out, 0);
        rd_buf_put32(&out, 0);
        agentx_put_varbind(&out, &name, &value);
        send_pdu();
    }
}
