/*
 * What a master agent sends, over a real socket, to a subagent that serves a live router's MIBs.
 * After a byte of options come PDUs, with one byte for their length in words in place of the last
 * 16 bytes of their header.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "snmp/agentx/pdu.h"
#include "snmp/mibs/bgp_mibs.h"
#include "tests/fuzz/world.h"

#define SESSION 7

enum {
    RAW = 1 << 0,      /* the rest is sent as it is */
    UNOPENED = 1 << 1, /* its Open is not answered for it */
};

struct master {
    struct world world;
    int fd;
    bool closed;
    struct rd_buf received;
};

static void exchange(struct master *master, struct bgp_bytes bytes)
{
    uint8_t chunk[4096];
    ssize_t size;

    send(master->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
    network_run(master->world.network, rd_msec(1));
    while ((size = read(master->fd, chunk, sizeof(chunk))) > 0)
        rd_buf_append(&master->received, chunk, size);
    master->closed |= !size;
}

static void send_pdu(struct master *master, struct rd_reader *reader)
{
    struct rd_buf pdu = {0};
    uint8_t type = rd_read8(reader), flags = rd_read8(reader), packet = rd_read8(reader);
    size_t words = rd_read8(reader);
    struct rd_reader payload = rd_read_field(reader, 4 * RD_MIN(words, reader->left / 4));
    const uint32_t numbers[] = {SESSION, 1, packet, payload.left};

    rd_buf_put32(&pdu, AGENTX_VERSION << 24 | type << 16 | flags << 8);
    for (size_t i = 0; i < RD_COUNT(numbers); i++)
        rd_buf_put32(&pdu, flags & AGENTX_NETWORK_BYTE_ORDER ? numbers[i]
                                                             : __builtin_bswap32(numbers[i]));
    rd_buf_append(&pdu, payload.at, payload.left);
    exchange(master, (struct bgp_bytes){pdu.data, pdu.size});
    rd_buf_free(&pdu);
}

static void answer_open(struct master *master)
{
    struct rd_buf pdu = {0};

    exchange(master, (struct bgp_bytes){(const uint8_t *)"", 0});
    fuzz_require(master->received.size > AGENTX_HEADER_SIZE, "the subagent sends an Open");
    fuzz_put_hex(&pdu, "01121000 00000007 00000000");
    rd_buf_put32(&pdu, agentx_read_header(master->received.data).packet);
    fuzz_put_hex(&pdu, "00000008 00000064 00000000");
    exchange(master, (struct bgp_bytes){pdu.data, pdu.size});
    rd_buf_free(&pdu);
}

static void require_whole_pdus(struct rd_buf *received)
{
    while (received->size >= AGENTX_HEADER_SIZE) {
        struct agentx_header header = agentx_read_header(received->data);

        fuzz_require(header.version == AGENTX_VERSION && header.payload_size % 4 == 0,
                     "the subagent sends well-framed PDUs");
        rd_buf_consume(received, RD_MIN(AGENTX_HEADER_SIZE + header.payload_size, received->size));
    }
}

static void run(struct bgp_bytes input)
{
    struct rd_reader reader = rd_reader_of(input.data, input.size);
    uint8_t options = rd_read8(&reader);
    struct master master = {0};
    int listener = fuzz_listen();
    const char *error;

    world_start_with_routes(&master.world);

    struct bgp_mibs mibs = {.loop = master.world.network->loop, .router = master.world.router};

    mibs.agent = rd_agentx_new(mibs.loop, "fuzz", fuzz_socket_path(), &error);
    bgp4_mib_serve(&mibs);
    bgp4v2_mib_serve(&mibs);
    rd_agentx_start(mibs.agent);
    network_run(master.world.network, rd_msec(1));
    master.fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    close(listener);
    if (!(options & UNOPENED))
        answer_open(&master);
    if (options & RAW)
        exchange(&master, (struct bgp_bytes){reader.at, reader.left});
    while (!(options & RAW) && reader.left && !master.closed)
        send_pdu(&master, &reader);
    network_run(master.world.network, rd_seconds(12)); /* it pings, and gives up */
    require_whole_pdus(&master.received);
    rd_agentx_free(mibs.agent);
    close(master.fd);
    rd_buf_free(&master.received);
    network_free(master.world.network);
}

#define BGP4 "00000001 0000000f "
#define BGP4V2 "00000005 00000001 00000001 "
#define SPEAKER "0000000a 00000000 00000000 00000009 "
#define PEER_STATE "09020000 " BGP4 "00000003 00000001 00000002 " SPEAKER
#define PATH4        \
    "0e020100 " BGP4 \
    "00000006 00000001 00000005 00000014 00000000 00000001 00000000 00000018 " SPEAKER
#define PATH6                                                                                     \
    "0d030000 " BGP4V2 "00000009 00000001 00000009 00000002 00000001 00000002 00000010 00000020 " \
    "00000001 0000000d "
#define NO_END "00000000 "

static const char *const seeds[] = {
    "00 0510010b " PEER_STATE NO_END "12100402 00000064 00000000 12100602 00000064 01070000",
    "00 06100110 " PATH4 NO_END "0610020f " PATH6 NO_END,
    "00 07100109 0000 0100 02020000 " BGP4 NO_END "03030000 " BGP4V2 "00000000",
    "00 06000104 01020100 01000000 01020000 06000000 02100201 05000000",
    "00 0818010e 00000001 41000000 00020000 " PEER_STATE "00000007 09100200 0a100300 0b100400",
    "03 01121000 00000007 00000000 00000002 00000008 00000064 00000000 "
    "01061000 00000007 00000001 00000002 00000008 00000000 00000000",
    NULL,
};

static const char *const dictionary[] = {BGP4,  BGP4V2,     SPEAKER,    PEER_STATE, PATH4,
                                         PATH6, "ffffffff", "00000100", "00000080", NULL};

const struct fuzz_target fuzz_agentx = {"agentx",         run, seeds, dictionary, .binary = true,
                                        .brief_runs = 100};
