/* The state machine over memory links. */
#include <string.h>

#include "bgpd-sim/rib/origin/local.h"
#include "bgpd-sim/rib/routing.h"
#include "bgpd-sim/wire/message.h"
#include "tests/bgpd-sim/session_tests.h"

struct pair {
    struct bgp_router *a, *b;
    struct bgp_peer *near, *far;
};

static struct pair join_pair(struct network *network, const char *at_a, const char *at_b)
{
    struct pair pair = {network_router(network, 65001), network_router(network, 4200000002), 0, 0};

    pair.near = network_join(pair.a, pair.b);
    pair.far = bgp_session_far_peer(pair.near);
    network_configure(network, pair.a, "%s", at_a);
    network_configure(network, pair.b, "%s", at_b);
    network_settle(network);
    return pair;
}

static void assert_up(struct pair pair, uint32_t times)
{
    assert_int_equal(pair.near->session.state, BGP_ESTABLISHED);
    assert_int_equal(pair.far->session.state, BGP_ESTABLISHED);
    assert_int_equal(pair.near->session.established, times);
}

static void test_negotiation(void **state)
{
    struct pair pair = join_pair(*state, "timers bgp 10 30", "timers bgp 4 60");

    assert_up(pair, 1);
    assert_int_equal(pair.near->session.hold, 30);
    assert_int_equal(pair.near->session.keepalive, 10);
    assert_int_equal(pair.far->session.keepalive, 4);
    assert_int_equal(pair.near->remote_as, 4200000002);
    assert_int_equal(pair.near->negotiated.families, 1 << BGP_IPV4);
    assert_true(pair.near->negotiated.as4 && pair.near->negotiated.extended_message);
    assert_string_equal(pair.near->hostname, "r2");
}

static void assert_last_error(const struct bgp_peer *peer, int code, int subcode, bool sent)
{
    assert_int_equal(peer->session.last_error.code, code);
    assert_int_equal(peer->session.last_error.subcode, subcode);
    assert_int_equal(peer->session.last_error.sent, sent);
}

static uint32_t keepalives_received(const struct bgp_peer *peer)
{
    return bgp_session_activity(peer).received.of[BGP_KEEPALIVE - 1];
}

struct recorder {
    struct bgp_state_hook states;
    struct bgp_message_hook messages;
    const struct bgp_peer *peer;
    char seen[32], types[32];
    rd_time down_at;
};

static void record_state(struct bgp_state_hook *hook, struct bgp_peer *peer, int old)
{
    struct recorder *self = rd_container_of(hook, struct recorder, states);

    if (peer == self->peer && strlen(self->seen) < sizeof(self->seen) - 1)
        self->seen[strlen(self->seen)] = (char)('0' + peer->session.state);
    if (peer == self->peer && old == BGP_ESTABLISHED)
        self->down_at = event_loop_now(peer->router->loop);
}

static void record_message(struct bgp_message_hook *hook, struct bgp_peer *peer,
                           struct bgp_bytes message)
{
    struct recorder *self = rd_container_of(hook, struct recorder, messages);

    if (peer == self->peer && strlen(self->types) < sizeof(self->types) - 1)
        self->types[strlen(self->types)] = (char)('0' + bgp_message_type(message));
}

static void start_recording(struct recorder *self, const struct bgp_peer *peer)
{
    *self = (struct recorder){{record_state, NULL}, {record_message, NULL}, peer, "", "", {0}};
    rd_hook_add(&peer->router->shared->on_state_change, &self->states);
    rd_hook_add(&peer->router->shared->on_message, &self->messages);
}

static void stop_recording(struct recorder *self)
{
    rd_hook_remove(&self->peer->router->shared->on_state_change, &self->states);
    rd_hook_remove(&self->peer->router->shared->on_message, &self->messages);
}

static void test_hooks_hear_each_state_and_message(void **state)
{
    struct bgp_router *a = network_router(*state, 1), *b = network_router(*state, 2);
    struct recorder recorder;

    start_recording(&recorder, network_join(a, b));
    network_settle(*state);
    network_command(*state, b, "clear bgp *");
    network_run(*state, NETWORK_DELAY);
    stop_recording(&recorder);
    assert_string_equal(recorder.seen, "245613");
    assert_string_equal(recorder.types, "1423");
}

static void test_quiet_keepalives_are_counted_not_sent(void **state)
{
    struct network *network = *state;
    struct pair pair = join_pair(network, "timers bgp 10 30", "timers bgp 5 30");
    uint32_t before = keepalives_received(pair.near);

    assert_false(event_loop_run_once(network->loop, false));
    network_run(network, rd_seconds(1000));
    assert_up(pair, 1);
    assert_int_equal(keepalives_received(pair.near) - before, 200);
    assert_int_equal(bgp_session_activity(pair.near).sent.of[BGP_KEEPALIVE - 1],
                     keepalives_received(pair.far));
    assert_int_equal(network->shared->totals.keepalives_sent, 2);
}

/* A silent link is not quiet, so its ticks are real. */
static void test_the_first_tick_keeps_a_second_from_the_last_keepalive(void **state)
{
    struct network *network = *state;
    struct bgp_router *a = network_router(network, 1), *b = network_router(network, 2);
    struct bgp_peer *peer = network_join(a, b);

    network_configure(network, a, "timers bgp 1 30");
    while (!bgp_peer_is_established(peer))
        network_run(network, rd_msec(1));
    bgp_memory_set_state(peer->session.transport, BGP_MEMORY_SILENT);
    network_run(network, rd_msec(900));
    assert_int_equal(peer->session.sent.of[BGP_KEEPALIVE - 1], 1);
    network_run(network, rd_msec(1100));
    assert_int_equal(peer->session.sent.of[BGP_KEEPALIVE - 1], 2);
}

static void test_silent_peer_expires_on_time(void **state)
{
    struct pair pair = join_pair(*state, "timers bgp 10 30", "");
    struct recorder recorder;

    network_run(*state, rd_seconds(104));
    bgp_memory_set_state(pair.near->session.transport, BGP_MEMORY_SILENT);

    rd_time last_read = pair.near->session.last_read;

    start_recording(&recorder, pair.near);
    network_run(*state, rd_seconds(60));
    stop_recording(&recorder);
    assert_int_equal(rd_time_sub(recorder.down_at, last_read).ns, rd_seconds(30).ns);
    assert_last_error(pair.near, BGP_ERROR_HOLD_TIMER, 0, true);
    assert_last_error(pair.far, BGP_ERROR_HOLD_TIMER, 0, true);
    bgp_memory_set_state(pair.far->session.transport, BGP_MEMORY_UP);
    network_settle(*state);
    assert_up(pair, 2);
}

static void test_short_silence_loses_nothing(void **state)
{
    struct pair pair = join_pair(*state, "", "");

    bgp_memory_set_state(pair.near->session.transport, BGP_MEMORY_SILENT);
    for (int i = 0; i < 3; i++) {
        network_configure(*state, pair.b, "network 192.0.%d.0/24", i);
        network_run(*state, rd_seconds(20));
    }
    assert_int_equal(bgp_routing_peer_counts(pair.near, BGP_IPV4).accepted, 0);
    bgp_memory_set_state(pair.near->session.transport, BGP_MEMORY_UP);
    network_run(*state, rd_seconds(1000));
    assert_int_equal(bgp_routing_peer_counts(pair.near, BGP_IPV4).accepted, 3);
    assert_up(pair, 1);
}

static void test_signalled_failure_ends_both_at_once(void **state)
{
    struct pair pair = join_pair(*state, "", "");

    bgp_memory_set_state(pair.near->session.transport, BGP_MEMORY_DOWN);
    assert_int_equal(pair.near->session.state, BGP_ACTIVE);
    assert_int_equal(pair.far->session.state, BGP_ACTIVE);
    network_run(*state, rd_seconds(3600));
    bgp_memory_set_state(pair.near->session.transport, BGP_MEMORY_UP);
    network_run(*state, rd_msec(50));
    assert_up(pair, 2);
}

static void test_zero_timers(void **state)
{
    struct pair no_hold = join_pair(*state, "timers bgp 0 0", "");
    struct pair no_interval = join_pair(*state, "timers bgp 0 90", "");

    bgp_memory_set_state(no_hold.near->session.transport, BGP_MEMORY_SILENT);
    network_run(*state, rd_seconds(3000));
    assert_up(no_hold, 1);
    assert_int_equal(keepalives_received(no_hold.far), 1);
    assert_up(no_interval, 1);
    assert_int_equal(keepalives_received(no_interval.far), 1 + 100);
}

static void test_open_is_checked_against_the_configuration(void **state)
{
    static const struct {
        const char *at_a, *at_b;
        int subcode; /* -1: it comes up */
    } cases[] = {
        {"neighbor N remote-as 7", "", BGP_OPEN_BAD_AS},
        {"neighbor N remote-as internal", "", BGP_OPEN_BAD_AS},
        {"neighbor N remote-as external", "", -1},
        {"neighbor N remote-as auto", "", -1},
        {"neighbor N remote-as 7", "neighbor N local-as 7", -1},
        {"bgp minimum-holdtime 30", "timers bgp 3 9", BGP_OPEN_BAD_HOLD_TIME},
        {"neighbor N local-role customer", "neighbor N local-role provider", -1},
        {"neighbor N local-role customer", "", -1},
        {"neighbor N local-role customer strict-mode", "", BGP_OPEN_ROLE_MISMATCH},
        {"neighbor N local-role peer", "neighbor N local-role rs-client", BGP_OPEN_ROLE_MISMATCH},
        {"neighbor N extended-optional-parameters", "neighbor N passive", -1},
        {"neighbor N passive", "", -1},
        {"address-family ipv6\nneighbor N activate\naddress-family ipv4\nno neighbor N activate",
         "", BGP_OPEN_BAD_CAPABILITY},
    };

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        struct rd_buf text[2] = {{0}};

        for (int side = 0; side < 2; side++) {
            for (const char *at = side ? cases[i].at_b : cases[i].at_a; *at; at++) {
                if (*at == 'N')
                    rd_buf_printf(&text[side], "10.0.0.%zu", 2 * i + 2 - side);
                else
                    rd_buf_put8(&text[side], *at);
            }
        }

        struct pair pair = join_pair(*state, rd_buf_text(&text[0]), rd_buf_text(&text[1]));
        const struct bgp_last_error *error = &pair.near->session.last_error;

        assert_int_equal(pair.near->session.established, cases[i].subcode < 0);
        assert_int_equal(error->code ? error->subcode : -1, cases[i].subcode);
        rd_buf_free(&text[0]);
        rd_buf_free(&text[1]);
    }
}

static void test_failures_back_off_to_the_connect_timer(void **state)
{
    struct pair pair = join_pair(*state, "neighbor 10.0.0.2 remote-as 7", "");

    network_run(*state, rd_seconds(600));

    uint32_t before = pair.near->session.sent.of[BGP_OPEN - 1];

    network_run(*state, rd_seconds(1200));
    assert_in_range(pair.near->session.sent.of[BGP_OPEN - 1] - before, 10, 28);
    network_configure(*state, pair.a, "neighbor 10.0.0.2 remote-as external");
    network_run(*state, rd_msec(50));
    assert_up(pair, 1);
}

static void test_only_some_changes_reset(void **state)
{
    static const struct {
        const char *line;
        bool resets;
    } changes[] = {
        {"neighbor 10.0.0.2 description uplink", false},
        {"neighbor 10.0.0.2 remote-as external", false},
        {"neighbor 10.0.0.2 timers 1 3", false},
        {"neighbor 10.0.0.2 route-map M in", false},
        {"neighbor G peer-group\nneighbor 10.0.0.2 peer-group G", false},
        {"neighbor G soft-reconfiguration inbound", false},
        {"no bgp keepalive-batching", false},
        {"bgp cluster-id 1.2.3.4", false},
        {"bgp confederation peers 5", false},
        {"neighbor G password secret", true},
        {"neighbor 10.0.0.2 password secret", false},
        {"neighbor G password other", false},
        {"neighbor G ebgp-multihop 3", true},
        {"bgp default ipv6-unicast\naddress-family ipv6\nneighbor G activate", true},
        {"bgp router-id 9.9.9.9", true},
    };
    struct pair pair = join_pair(*state, "", "");
    uint32_t times = 1;

    for (size_t i = 0; i < RD_COUNT(changes); i++) {
        network_configure(*state, pair.a, "%s", changes[i].line);
        network_settle(*state);
        times += changes[i].resets;
        if (pair.near->session.established != times)
            fail_msg("%s", changes[i].line);
        assert_up(pair, times);
    }
    assert_last_error(pair.far, BGP_ERROR_CEASE, BGP_CEASE_CONFIG_CHANGE, false);
}

static void test_shutdown_says_why_and_stays_down(void **state)
{
    struct pair pair = join_pair(*state, "", "");

    network_configure(*state, pair.b, "neighbor 10.0.0.1 shutdown message back at noon");
    network_run(*state, rd_seconds(3600));
    assert_int_equal(pair.far->session.state, BGP_IDLE);
    assert_last_error(pair.near, BGP_ERROR_CEASE, BGP_CEASE_SHUTDOWN, false);
    assert_string_equal(pair.near->session.reset.message, "back at noon");
    network_configure(*state, pair.b, "no neighbor 10.0.0.1 shutdown");
    network_run(*state, rd_msec(50));
    assert_up(pair, 2);
}

static void test_maximum_prefix_holds_the_session_down(void **state)
{
    const char *two = "network 192.0.2.0/24\nnetwork 198.51.100.0/24";
    struct pair for_good = join_pair(*state, "neighbor 10.0.0.2 maximum-prefix 1", two);
    struct pair for_now = join_pair(*state, "neighbor 10.0.0.4 maximum-prefix 1 restart 5", two);

    network_configure(*state, for_good.b, "no network 192.0.2.0/24");
    network_configure(*state, for_now.b, "no network 192.0.2.0/24");
    network_run(*state, rd_seconds(290));
    assert_int_equal(for_now.near->session.state, BGP_IDLE);
    assert_last_error(for_now.far, BGP_ERROR_CEASE, BGP_CEASE_MAX_PREFIXES, false);
    network_run(*state, rd_seconds(20));
    assert_up(for_now, 2);
    assert_non_null(strstr(network_command(*state, for_good.a, "show bgp summ"), "Idle (PfxCt)"));
    network_command(*state, for_good.a, "clear bgp 10.0.0.2");
    network_settle(*state);
    assert_up(for_good, 2);
}

static void test_no_session_starts_during_a_change(void **state)
{
    struct bgp_router *a = network_router(*state, 1), *b = network_router(*state, 2);

    bgp_sessions_hold(b);

    struct bgp_peer *peer = network_join(a, b);

    network_run(*state, rd_seconds(600));
    assert_int_equal(peer->session.established, 0);
    bgp_sessions_release(b);
    network_run(*state, rd_msec(50));
    assert_true(bgp_peer_is_established(peer));
}

static void test_deleting_a_neighbor_tells_it(void **state)
{
    struct pair pair = join_pair(*state, "", "");

    network_configure(*state, pair.a, "exit\nno router bgp");
    network_run(*state, rd_seconds(600));
    assert_int_equal(pair.a->peers.count, 0);
    assert_null(bgp_session_far_peer(pair.far));
    assert_last_error(pair.far, BGP_ERROR_CEASE, BGP_CEASE_DECONFIGURED, false);
}

static void test_big_table_crosses_a_backed_up_link(void **state)
{
    enum {
        ROUTES = 100000
    };
    struct pair pair = join_pair(*state, "", "");
    bool backed_up = false;

    for (uint32_t i = 0; i < ROUTES; i++) {
        struct rd_prefix prefix = {rd_addr_ipv4(0x14000000 + i), 32};

        bgp_network_configure(pair.b, &prefix, &(struct bgp_network_settings){0});
    }
    for (int step = 0; step < 500; step++) {
        network_run(*state, rd_msec(1));
        backed_up |= bgp_session_backed_up(pair.far);
    }
    assert_true(backed_up);
    assert_int_equal(bgp_routing_peer_counts(pair.near, BGP_IPV4).accepted, ROUTES);
}

static void disturb(struct network *network, struct bgp_peer *peer, struct rd_random *random)
{
    struct bgp_peer_settings own = *bgp_peer_own_settings(peer);

    switch (rd_random_below(random, 5)) {
    case 0:
        bgp_session_clear(peer);
        break;
    case 1:
        bgp_session_abort(peer);
        break;
    case 2:
        own.shutdown = rd_random_below(random, 3) ? BGP_UNSET : BGP_ON;
        own.passive = rd_random_below(random, 3) ? BGP_UNSET : BGP_ON;
        bgp_peer_configure_address(peer->router, &peer->address, &own);
        break;
    default:
        bgp_memory_set_state(peer->session.transport, rd_random_below(random, 3));
    }
    network_run(network,
                rd_msec((int64_t)rd_random_below(random, 1 << rd_random_below(random, 15))));
}

static void test_a_mesh_recovers_from_anything(void **state)
{
    enum {
        ROUTERS = 4
    };
    struct network *network = *state;
    struct bgp_peer *peers[ROUTERS * (ROUTERS - 1)];
    struct rd_random random = {1};
    size_t count = 0;

    for (int i = 0; i < ROUTERS; i++) {
        struct bgp_router *router = network_router(network, i + 1);

        network_configure(network, router, "timers bgp 1 3\nnetwork 192.0.%d.0/24", i);
        for (int j = 0; j < i; j++, count += 2) {
            peers[count] = network_join(router, network->routers[j]);
            peers[count + 1] = bgp_session_far_peer(peers[count]);
        }
    }
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 40; i++)
            disturb(network, peers[rd_random_below(&random, count)], &random);
        for (size_t i = 0; i < count; i++) {
            struct bgp_peer_settings own = {.remote_as = {BGP_AS_NUMBER, peers[i]->remote_as}};

            bgp_memory_set_state(peers[i]->session.transport, BGP_MEMORY_UP);
            bgp_peer_configure_address(peers[i]->router, &peers[i]->address, &own);
        }
        network_run(network, rd_seconds(130));
        assert_int_equal(network->shared->totals.established, count);
        assert_int_equal(bgp_memory_in_flight(network->shared->cables), 0);
        for (int i = 0; i < ROUTERS; i++)
            assert_int_equal(bgp_routing_table_counts(network->routers[i], BGP_IPV4).prefixes,
                             ROUTERS);
    }
}

int run_session_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_negotiation),
        NETWORK_TEST(test_hooks_hear_each_state_and_message),
        NETWORK_TEST(test_quiet_keepalives_are_counted_not_sent),
        NETWORK_TEST(test_the_first_tick_keeps_a_second_from_the_last_keepalive),
        NETWORK_TEST(test_silent_peer_expires_on_time),
        NETWORK_TEST(test_short_silence_loses_nothing),
        NETWORK_TEST(test_signalled_failure_ends_both_at_once),
        NETWORK_TEST(test_zero_timers),
        NETWORK_TEST(test_open_is_checked_against_the_configuration),
        NETWORK_TEST(test_failures_back_off_to_the_connect_timer),
        NETWORK_TEST(test_only_some_changes_reset),
        NETWORK_TEST(test_shutdown_says_why_and_stays_down),
        NETWORK_TEST(test_maximum_prefix_holds_the_session_down),
        NETWORK_TEST(test_no_session_starts_during_a_change),
        NETWORK_TEST(test_deleting_a_neighbor_tells_it),
        NETWORK_TEST(test_big_table_crosses_a_backed_up_link),
        NETWORK_TEST(test_a_mesh_recovers_from_anything),
    };

    return cmocka_run_group_tests_name("sessions", tests, NULL, NULL);
}
