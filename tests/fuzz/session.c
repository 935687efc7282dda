/*
 * A router that takes a whole session, or MRT records. It passes what it learns to an internal and
 * an external neighbor, which must never find fault with it.
 */
#include "bgpd-sim/mrt/replay.h"
#include "bgpd-sim/rib/local.h"
#include "bgpd-sim/session/events.h"
#include "tests/bgpd-sim/network.h"
#include "tests/fuzz/fuzz.h"

#define OUR_AS 65001
#define THEIR_AS 65010

static struct network *network_with_listeners(uint32_t as)
{
    struct network *network = network_new();
    struct bgp_router *router = network_router(network, as);
    struct bgp_router_settings settings = router->settings;
    struct rd_prefix aggregate = {rd_addr_ipv4(20 << 24), 8};

    settings.family[BGP_IPV4].damping = (struct bgp_damping_settings){true, 1, 2, 750, 2000};
    settings.family[BGP_IPV6].default_active = settings.deterministic_med = true;
    bgp_router_configure(router, &settings);
    bgp_aggregate_configure(router, &aggregate, &(struct bgp_aggregate_settings){.as_set = true});
    for (uint32_t external = 0; external < 2; external++) {
        struct bgp_router *listener = network_router(network, as + external);
        struct bgp_peer_settings own = {.remote_as = {BGP_AS_NUMBER, as + external}};
        struct rd_addr address = rd_addr_ipv4(listener->id);

        settings = listener->settings;
        settings.family[BGP_IPV6].default_active = true;
        bgp_router_configure(listener, &settings);
        own.family[BGP_IPV4].reflector_client = external ? BGP_UNSET : BGP_ON;
        own.family[BGP_IPV6].addpath_tx_all = BGP_ON;
        bgp_peer_configure_address(router, &address, &own);
        network_join(router, listener);
    }
    network_run(network, rd_seconds(1));
    return network;
}

static void finish(struct network *network)
{
    network_run(network, rd_msec(100));
    for (size_t i = 1; i < network->count; i++) {
        struct bgp_peer *peer = network_peer(network->routers[i], network->routers[0]);

        fuzz_require(bgp_peer_is_established(peer) && !bgp_session_drops(peer),
                     "one peer's input costs no other session");
    }
    network_free(network);
}

static void discard(struct bgp_link *link, const uint8_t *bytes, size_t size)
{
}

static void close_link(struct bgp_link *link, bool linger)
{
    link->peer = NULL;
}

static rd_time heard_at(struct bgp_link *link, rd_time last_read)
{
    return last_read;
}

static struct rd_addr local_address(const struct bgp_link *link)
{
    return rd_addr_ipv4(link->peer->router->id);
}

static void describe(const struct bgp_link *link, struct bgp_link_info *info)
{
}

static const struct bgp_link_ops link_ops = {.send = discard,
                                             .close = close_link,
                                             .heard_at = heard_at,
                                             .local_address = local_address,
                                             .describe = describe};

static void send_message(struct bgp_link *link, uint8_t type, struct rd_reader body)
{
    struct rd_buf message = {0};
    size_t start = bgp_message_begin(&message, type);

    rd_buf_append(&message, body.at, body.left);
    bgp_message_end(&message, start);
    bgp_session_receive(link, message.data, message.size);
    rd_buf_free(&message);
}

/* After a byte of options, each step is a message's type, 2-byte length and body; or else one of:
 */
enum {
    WAIT = 0x80,
    HANG_UP
};

static void run_session(struct bgp_bytes input)
{
    struct rd_reader reader = rd_reader_of(input.data, input.size);
    uint8_t options = rd_read8(&reader);
    struct network *network = network_with_listeners(options & 1 ? THEIR_AS : OUR_AS);
    struct bgp_peer_settings own = {
        .remote_as.kind = BGP_AS_AUTO, .passive = BGP_ON, .extended_next_hop = BGP_ON};
    struct rd_addr address = rd_addr_ipv4(0x0a000009);
    struct bgp_link link = {0};

    own.family[BGP_IPV4].soft_reconfiguration = options & 2 ? BGP_ON : BGP_UNSET;
    own.family[BGP_IPV4].max_prefix.limit = options & 4;
    own.family[BGP_IPV6].addpath_tx_all = BGP_ON;
    own.role.local = options & 8 ? BGP_ROLE_PEER : BGP_ROLE_NONE;

    struct bgp_peer *peer = bgp_peer_configure_address(network->routers[0], &address, &own);

    while (reader.left) {
        uint8_t step = rd_read8(&reader);

        if (!link.peer && bgp_session_would_accept(peer)) {
            link = (struct bgp_link){.ops = &link_ops, .peer = peer};
            bgp_session_accept(peer, &link);
        }
        if (step == WAIT) {
            network_run(network, rd_seconds(rd_read8(&reader)));
        } else if (step == HANG_UP && link.peer) {
            bgp_session_lost(&link, 0);
        } else if (link.peer) {
            struct rd_reader body = rd_read_field(&reader, rd_read16(&reader));

            if (!reader.failed)
                send_message(&link, step, body);
        }
    }
    finish(network);
}

#define HANDSHAKE "01003a " FUZZ_OPEN "040000 "
#define ROUTES "020080 " FUZZ_UPDATE4 "8001 020054 " FUZZ_UPDATE6

static const char *const session_seeds[] = {
    "00 " HANDSHAKE ROUTES "020004 00000000 050004 00010101 050004 00010201 050004 00020001 8001",
    "03 " HANDSHAKE ROUTES "81 8005 " HANDSHAKE "020008 0004 18140001 0000 030002 0602 80ff",
    NULL,
};

const struct fuzz_target fuzz_session = {"session", run_session, session_seeds, true, 500};

static void run_mrt(struct bgp_bytes input)
{
    struct network *network = network_with_listeners(OUR_AS);
    struct bgp_mrt_replay replay = {.router = network->routers[0]};
    struct rd_reader reader = rd_reader_of(input.data, input.size);

    while (reader.left) {
        rd_read32(&reader);
        uint16_t type = rd_read16(&reader), subtype = rd_read16(&reader);
        struct rd_reader body = rd_read_field(&reader, rd_read32(&reader));

        if (reader.failed)
            break;
        bgp_mrt_replay_record(&replay, type, subtype, body);
        while (replay.rib.left)
            bgp_mrt_replay_entry(&replay);
    }
    bgp_mrt_replay_free(&replay);
    finish(network);
}

#define MRT_SESSION "0000fdf2 0000fde9 0000 0001 0a000009 0a000001 "

static const char *const mrt_seeds[] = {
    "00000000 000d 0001 00000015 0a000001 0000 0001 02 0a000009 0a000009 0000fdf2 "
    "00000000 000d 0002 00000084 00000000 18140001 0001 0000 00000000 0072 " FUZZ_PATH
    "400304 0a000009 " FUZZ_EXTRAS "00000000 000d 000a 00000043 00000001 2020010db8 0001 "
    "0000 00000000 00000007 002c 800e11 10 20010db8000000000000000000000009 " FUZZ_PATH,
    "00000000 0010 0004 000000a7 " MRT_SESSION
    "ffffffffffffffffffffffffffffffff 0093 02 " FUZZ_UPDATE4
    "00000000 0011 0005 0000001c 00000000 " MRT_SESSION "0006 0001",
    "00000000 000c 0001 00000028 0000 0000 14000100 18 01 00000000 0a000009 fdf2 0012 "
    "40010100 400204 0201fdf2 400304 0a000009",
    NULL,
};

const struct fuzz_target fuzz_mrt = {"mrt", run_mrt, mrt_seeds, true, 400};
