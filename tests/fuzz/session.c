/* A whole session. After a byte of enum world_option come steps, each a byte and its arguments. */
#include "bgpd-sim/session/events.h"
#include "tests/fuzz/world.h"

/* Any other step is a message of that type, with a 2-byte length and the body. */
enum {
    WAIT = 0x80, /* seconds */
    HANG_UP,
    SHOW,
    CLEAR,    /* which kind */
    RAW,      /* a length, and bytes that need not be a message */
    ANNOUNCE, /* the prefix's third byte, a length, and attributes */
};

static struct bgp_bytes read_bytes(struct rd_reader *reader, size_t size)
{
    struct rd_reader field = rd_read_field(reader, RD_MIN(size, reader->left));

    return (struct bgp_bytes){field.at, field.left};
}

static void announce(struct world *world, struct rd_reader *reader)
{
    struct rd_buf body = {0};
    uint8_t n = rd_read8(reader);

    fuzz_put_update(&body, read_bytes(reader, rd_read8(reader)), n);
    world_send(world, BGP_UPDATE, (struct bgp_bytes){body.data, body.size});
    rd_buf_free(&body);
}

static void take_step(struct world *world, struct rd_reader *reader, bool *shown)
{
    static const char *const clears[] = {"clear bgp 10.0.0.9", "clear bgp * soft in",
                                         "clear bgp * soft out", "clear ip bgp dampening"};
    uint8_t step = rd_read8(reader);

    if (step == WAIT) {
        network_run(world->network, rd_seconds(rd_read8(reader)));
    } else if (step == SHOW && !*shown) {
        *shown = true; /* it is slow */
        world_show(world);
    } else if (step == CLEAR) {
        fuzz_command(world->cli, clears[rd_read8(reader) % RD_COUNT(clears)]);
    } else if (!world_connect(world)) {
        return;
    } else if (step == HANG_UP) {
        bgp_session_link_events.lost(&world->link, 0);
    } else if (step == RAW) {
        struct bgp_bytes bytes = read_bytes(reader, rd_read8(reader));

        fuzz_require(bgp_session_link_events.received(&world->link, bytes.data, bytes.size) <=
                         bytes.size,
                     "no more is taken than has come");
    } else if (step == ANNOUNCE) {
        announce(world, reader);
    } else {
        world_send(world, step, read_bytes(reader, rd_read16(reader)));
    }
}

static void run(struct bgp_bytes input)
{
    struct rd_reader reader = rd_reader_of(input.data, input.size);
    struct world world;
    bool shown = false;

    world_start(&world, rd_read8(&reader));
    while (reader.left)
        take_step(&world, &reader, &shown);
    network_run(world.network, rd_msec(100));
    bgp_peer_delete(world.speaker);
    world_require_no_trace(&world);
    network_free(world.network);
}

#define HANDSHAKE "01003a " FUZZ_OPEN "040000 "
#define ROUTES "020080 " FUZZ_UPDATE4 "8001 020054 " FUZZ_UPDATE6
#define PATH(id) "000000" id " 101400 "
#define PATHS(high) PATH(high "1") PATH(high "2") PATH(high "3") PATH(high "4") PATH(high "5")
#define END_OF_RIB "020004 00000000 "

static const char *const seeds[] = {
    "00 " HANDSHAKE ROUTES END_OF_RIB "050004 00010101 050004 00010201 050004 00020001 8001 82",
    "03 " HANDSHAKE ROUTES "81 8005 " HANDSHAKE "020008 0004 18140001 0000 030002 0602 80ff",
    /* A crowd: add-path, and many paths for one prefix. */
    "00 010018 04 fdf2 00b4 0a000009 0e 020c 41040000fdf2 450400010103 040000 "
    "0200a4 0000 0014 40010100 400206 0201 0000fdf2 400304 0a000009 " PATHS("0") PATHS("1")
        PATHS("2") PATHS("3") "8001 02000b 0007 00000001 101400 0000 8001",
    "30 " HANDSHAKE "8501 09 400206 0301 0000fdf2 8502 07 800404 00000001 8301 8001",
    "0c 010013 04 fdf2 0003 0a000009 09 0207 090104 0200 4600 "
    "8413 ffffffffffffffffffffffffffffffff 0013 04 8501 07 400204 0201fdf2 8002 82",
    NULL,
};

static const char *const dictionary[] = {FUZZ_ATTRIBUTES,
                                         (HANDSHAKE),
                                         END_OF_RIB,
                                         "040000",
                                         "8001",
                                         "8078",
                                         "850100",
                                         "850200",
                                         "020008 0004 18140001 0000",
                                         "050004 00010101",
                                         "050004 00010201",
                                         "030002 0609",
                                         NULL};

const struct fuzz_target fuzz_session = {"session",        run, seeds, dictionary, .binary = true,
                                         .brief_runs = 200};
