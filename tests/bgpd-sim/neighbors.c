/* Neighbors' settings, their order, and the commands that show and clear them. */
#include <string.h>

#include <jansson.h>

#include "bgpd-sim/core/settings_pool.h"
#include "tests/bgpd-sim/session_tests.h"

static void clear_texts(const struct bgp_field *rows, void *settings)
{
    for (; rows->size; rows++)
        if (rows->type == BGP_FIELD_TEXT)
            memset((char *)settings + rows->offset, 0, rows->size);
}

static void test_interning_keeps_every_member(void **state)
{
#if defined(__has_builtin) && __has_builtin(__builtin_clear_padding)
    struct network *network = *state;
    struct bgp_peer_settings settings;

    memset(&settings, 1, sizeof(settings));
    clear_texts(bgp_peer_fields, &settings);
    for (int family = 0; family < BGP_FAMILIES; family++)
        clear_texts(bgp_peer_family_fields, &settings.family[family]);

    const struct bgp_peer_settings *copy =
        bgp_settings_intern(network->shared->settings_pool, &settings);

    __builtin_clear_padding(&settings);
    assert_memory_equal(copy, &settings, sizeof(settings));
    bgp_settings_release(network->shared->settings_pool, copy);
#else
    skip();
#endif
}

static void test_members_inherit_and_share(void **state)
{
    struct bgp_router *router = network_router(*state, 1);
    struct bgp_peer_settings group = {.description = "the group",
                                      .update_source_interface = "lo",
                                      .remote_as.kind = BGP_AS_EXTERNAL,
                                      .keepalive = {true, 1},
                                      .hold = {true, 3},
                                      .passive = BGP_ON,
                                      .family[BGP_IPV4].send_large = BGP_OFF};
    struct bgp_peer_settings own = {.group = (char[]){"G"}};

    bgp_peer_group_configure(router, "G", &group);

    struct bgp_peer *plain = bgp_peer_configure(router, "10.0.0.2", &own);

    assert_ptr_equal(bgp_peer_configure(router, "::2", &own)->settings, plain->settings);
    assert_true(plain->settings->passive && plain->settings->family[BGP_IPV4].activate);
    assert_true(plain->settings->family[BGP_IPV4].send_standard);
    assert_false(plain->settings->family[BGP_IPV4].send_large);
    assert_null(plain->settings->description);
    own.passive = BGP_OFF;
    own.hold.set = own.keepalive.set = true;
    assert_true(bgp_peer_configure(router, "eth0", &own)->settings->extended_next_hop);
    own.update_source = rd_addr_ipv4(1);
    assert_null(bgp_peer_configure(router, "eth0", &own));
    assert_non_null(strstr(bgp_peer_refusal(router, "eth0", &own), "directly connected"));

    const struct bgp_peer_settings *settings = bgp_peer_configure(router, "::3", &own)->settings;

    assert_false(settings->passive);
    assert_int_equal(settings->hold.value, 0);
    assert_null(settings->update_source_interface);
    bgp_peer_group_delete(router, "G");
    assert_int_equal(router->peers.count, 0);
}

static void test_order(void **state)
{
    static const char *const names[] = {"9.0.0.1", "10.0.0.1", "::1", "2001:db8::1", "a", "eth0"};
    struct bgp_router *router = network_router(*state, 1);
    char text[RD_ADDR_TEXT];
    size_t count = 0;

    for (size_t i = RD_COUNT(names); i--;)
        bgp_peer_configure(router, names[i], &(struct bgp_peer_settings){0});
    for (struct bgp_peer *peer = bgp_peer_first(router); peer; peer = bgp_peer_next(peer))
        assert_string_equal(bgp_peer_name(peer, text), names[count++]);
    assert_int_equal(count, RD_COUNT(names));
    assert_string_equal(bgp_peer_name(bgp_peer_after(router, "11.0.0.0"), text), "::1");
}

static struct bgp_router *build_star(struct network *network)
{
    struct bgp_router *hub = network_router(network, 65001);

    network_join(hub, network_router(network, 4200000002));
    network_join(hub, network_router(network, 65001));
    network_join(hub, network_router(network, 65004));
    network_configure(network, network->routers[1], "network 192.0.2.0/24");
    network_configure(network, hub,
                      "neighbor G peer-group\nneighbor 10.0.0.2 peer-group G\n"
                      "bgp listen range 10.9.0.0/16 peer-group G\n"
                      "neighbor 10.0.0.2 description a \"long\" description of the link\n"
                      "neighbor 10.0.0.2 maximum-prefix 10 restart 1\n"
                      "neighbor 10.0.0.4 shutdown\n"
                      "address-family ipv6\nneighbor 10.0.0.3 activate");
    network_settle(network);
    return hub;
}

static void assert_has(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in:\n%s", part, text);
}

static void test_summary_text(void **state)
{
    struct bgp_router *hub = build_star(*state);
    const char *text = network_command(*state, hub, "show bgp summary");

    assert_has(text, "\nIPv4 Unicast Summary (VRF default):\n"
                     "BGP router identifier 10.0.0.1, local AS number 65001 vrf-id 0\n");
    assert_has(text, "Neighbor        V         AS   MsgRcvd   MsgSent   TblVer  InQ OutQ  Up/Down "
                     "State/PfxRcd   PfxSnt Desc\n10.0.0.2        4 4200000002 ");
    assert_has(text, " 00:00:01            1        1 a \"long\" description\n");
    assert_has(text, "10.0.0.4        4      65004         0         0        0    0    0    never "
                     "Idle (Admin)        0 N/A\n\nTotal number of neighbors 3\n\nIPv6 Unicast");
    assert_has(text, "       NoNeg    NoNeg N/A\n");
    assert_null(strstr(network_command(*state, hub, "sh ip bgp sum"), "IPv6"));
    assert_null(strstr(network_command(*state, hub, "show bgp ipv4 unicast summary"), "Summary"));
    assert_has(network_command(*state, hub, "show ip bgp summary failed"),
               "Reason\n10.0.0.4              0       0     never Admin. shutdown\n\n"
               "Displayed neighbors 1\n");
    assert_has(network_command(*state, hub, "show ip bgp summary remote-as internal"),
               "Desc\n10.0.0.3 ");
}

static void test_json_is_sound(void **state)
{
    static const char *const cases[][2] = {
        {"summary", "ipv4Unicast peers 10.0.0.2 pfxRcd=1"},
        {"summary", "ipv6Unicast peers 10.0.0.3 peerState=\"NoNeg\""},
        {"ipv4 unicast summary", "peers 10.0.0.4 state=\"Idle (Admin)\""},
        {"ipv4 summary failed", "ipv4Unicast peers 10.0.0.4 lastResetCode=11"},
        {"summary neighbor r2", "ipv4Unicast displayedPeers=1"},
        {"neighbors", "10.0.0.3 nbrInternalLink=true"},
        {"neighbors 10.0.0.2", "10.0.0.2 neighborCapabilities 4byteAs=\"advertisedAndReceived\""},
        {"neighbors r2", "10.0.0.2 addressFamilyInfo ipv4Unicast prefixAllowedMax=10"},
        {"neighbors r2 graceful-restart", "10.0.0.2 endOfRibRecv ipv4Unicast=true"},
        {"neighbors 10.0.0.99", "bgpNoSuchNeighbor=true"},
        {"peer-group", "G members 10.0.0.2 status=\"Established\""},
        {"peer-group G", "G dynamicRanges IPv4 ranges=[\"10.9.0.0/16\"]"},
        {"activity", "established=2"},
    };
    struct bgp_router *hub = build_star(*state);

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        const char *text = network_command(*state, hub, "show bgp %s json", cases[i][0]);
        const char *path = cases[i][1];
        json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *value = document;

        do {
            size_t length = strcspn(path, " =");

            value = json_object_getn(value, path, length);
            path += length + 1;
        } while (path[-1] == ' ');

        json_t *expected = json_loads(path, JSON_DECODE_ANY, NULL);

        if (!json_equal(value, expected))
            fail_msg("no %s in:\n%s", cases[i][1], text);
        json_decref(expected);
        json_decref(document);
    }
}

static void test_neighbor_text(void **state)
{
    const char *text = network_command(*state, build_star(*state), "show bgp neighbors");

    assert_has(text,
               "BGP neighbor is 10.0.0.2, remote AS 4200000002, local AS 65001, external link\n");
    assert_has(text, "    AddPath:\n      IPv4 Unicast: RX advertised and received\n");
    assert_has(text, "    Hostname Capability: advertised (name: r1,domain name: n/a) received "
                     "(name: r2,domain name: n/a)\n");
    assert_has(text, "    Opens:                  1          1\n");
    assert_has(text, "  1 accepted prefixes\n  Maximum prefixes allowed 10\n"
                     "  Threshold for warning message 75%, restart interval 1 min\n\n");
}

static void test_clear_picks_its_neighbors(void **state)
{
    static const struct {
        const char *words;
        uint32_t external, internal, refreshes;
    } cases[] = {
        {"bgp *", 1, 1, 0},
        {"ip bgp 10.0.0.2", 1, 0, 0},
        {"bgp 65001", 0, 1, 0},
        {"bgp external", 1, 0, 0},
        {"bgp peer-group G", 1, 0, 0},
        {"bgp ipv6 *", 0, 1, 0},
        {"bgp * soft", 0, 0, 1},
        {"bgp r2 in", 0, 0, 1},
        {"bgp ipv4 uni * soft out", 0, 0, 0},
        {"bgp 10.0.0.99", 0, 0, 0},
    };
    struct bgp_router *hub = build_star(*state);
    const struct bgp_session *external = &bgp_peer_find(hub, "10.0.0.2")->session;
    const struct bgp_session *internal = &bgp_peer_find(hub, "10.0.0.3")->session;
    struct bgp_peer *far = bgp_session_far_peer(bgp_peer_find(hub, "10.0.0.2"));

    for (size_t i = 0; i < RD_COUNT(cases); i++) {
        uint32_t before[] = {external->established, internal->established,
                             far->session.sent.of[BGP_ROUTE_REFRESH - 1]};

        network_command(*state, hub, "clear %s", cases[i].words);
        network_settle(*state);
        assert_int_equal(external->established - before[0], cases[i].external);
        assert_int_equal(internal->established - before[1], cases[i].internal);
        /* It answers a request with a beginning and an end. */
        assert_int_equal(far->session.sent.of[BGP_ROUTE_REFRESH - 1] - before[2],
                         2 * cases[i].refreshes);
    }
}

int run_neighbor_tests(void)
{
    const struct CMUnitTest tests[] = {
        NETWORK_TEST(test_interning_keeps_every_member),
        NETWORK_TEST(test_members_inherit_and_share),
        NETWORK_TEST(test_order),
        NETWORK_TEST(test_summary_text),
        NETWORK_TEST(test_json_is_sound),
        NETWORK_TEST(test_neighbor_text),
        NETWORK_TEST(test_clear_picks_its_neighbors),
    };

    return cmocka_run_group_tests_name("neighbors", tests, NULL, NULL);
}
