/* Serves a table of two ports to snmpd, under net-snmp's playground OID. Usage: ports [ADDRESS] */
#include <stdio.h>

#include <rondo/agentx/agentx.h>
#include <rondo/event/loop.h>

#define PORT_TABLE "1.3.6.1.4.1.8072.9999.9999.1"
#define PORTS 2

static const struct port {
    const char *name;
    uint64_t packets;
} ports[PORTS] = {{"east", 5000000000}, {"west", 7}};

static const void *port_after(void *context, struct rd_oid *index)
{
    static const struct rd_oid_range range = {1, PORTS};
    uint32_t number;

    (void)context;
    if (!rd_oid_successor(index, &range, 1, &number))
        return NULL;
    *index = (struct rd_oid){1, {number}};
    return &ports[number - 1];
}

static void port_cell(void *context, const void *row, unsigned column, struct rd_snmp_value *value)
{
    const struct port *port = row;

    (void)context;
    if (column == 2)
        rd_snmp_text(value, port->name, 255);
    else
        rd_snmp_counter64(value, port->packets);
}

static const struct rd_snmp_table port_table = {.oid = PORT_TABLE,
                                                .columns = RD_SNMP_COLUMNS(2, 3),
                                                .row_after = port_after,
                                                .cell = port_cell};

int main(int argc, char **argv)
{
    struct event_loop *loop = event_loop_new(NULL);
    const char *error = "cannot make an event loop";
    struct rd_agentx *agent =
        loop ? rd_agentx_new(loop, "ports", argc > 1 ? argv[1] : NULL, &error) : NULL;

    if (!agent) {
        fprintf(stderr, "ports: %s\n", error);
        return 1;
    }
    rd_agentx_add_table(agent, &port_table, NULL);
    rd_agentx_start(agent);
    event_loop_run(loop);
    rd_agentx_free(agent);
    event_loop_free(loop);
    return 0;
}
