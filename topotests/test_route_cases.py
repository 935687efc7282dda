"""Faults in attributes and routing that other BGP implementations have shipped."""

import itertools
import re

import pytest

from rondolab.testing import wait_until, wire
from route_bench import (
    AS4_PATH,
    CLUSTER_LIST,
    END_OF_RIB,
    ENHANCED_REFRESH,
    FAMILIES,
    ORIGINATOR_ID,
    P6,
    US,
    A,
    B,
    Bench,
    C,
    P,
    Q,
    many_prefixes,
)

x = bytes.fromhex


def test_two_byte_paths_and_as4_path(lab):
    a, b, old = Bench(lab, A, B, C).peers
    a.connect(*FAMILIES, usual=False), b.connect(), old.connect(*FAMILIES, usual=False)

    def passed_on(prefix, *paths):
        a.send(wire.update([prefix], [wire.origin(), wire.next_hop(a.hop), *paths]))
        assert AS4_PATH not in b.gets(prefix).attributes
        return b.routes[prefix].as_path()[1:]

    def as4_path(*ases):
        return wire.attribute(0xC0, AS4_PATH, wire.as_path(*ases)[3:])

    true_tail = [4200000001, 64500, 4200000002]
    narrow = wire.as_path(A, 23456, 64500, 23456, width=2)
    assert passed_on(P, x("40020a 0202fdf2fdf3 0201fdf4")) == [65010, 65011, 65012]
    assert passed_on(Q, narrow, as4_path(*true_tail)) == [A, *true_tail]
    assert passed_on("10.1.0.0/16", narrow, as4_path(1, 2, 3, 4, 5)) == [A, 23456, 64500, 23456]
    assert old.gets(Q).as_path(2) == [US, A, 23456, 64500, 23456]
    assert old.routes[Q].attributes[AS4_PATH] == wire.as_path(US, A, *true_tail)[3:]


def test_paths_longer_than_a_segment(lab):
    a, b = Bench(lab, A, B).connect()
    for prefix, length in ((P, 255), (Q, 300)):
        path = [A, *range(1, length)]
        a.announce(prefix, path=path)
        assert b.gets(prefix).as_path() == [US, *path]
    assert len(b.routes[P].attributes[wire.AS_PATH]) == 1028
    assert b.routes[P].flags[wire.AS_PATH] == 0x50


def test_the_length_flag_follows_the_length(lab):
    lines = """
     neighbor {3} route-map ADD out
    route-map ADD permit 10
     set community 9:9 additive"""
    a, b, c = Bench(lab, A, B, C, lines=lines).connect()
    a.announce(P, x("d0080004 fdf20001"))
    a.announce(Q, wire.communities(*(f"1:{n}" for n in range(63))))
    assert x("c00804 fdf20001") in b.gets(P).body
    assert x("c008fc 00010000") in b.gets(Q).body
    assert x("d0080100 00010000") in c.gets(Q).body


def test_unknown_attributes_and_the_partial_bit(lab):
    a, b = Bench(lab, A, B).connect()
    a.announce(P, x("c5fa02aabb 80fb0100 e00804fdf20001"))
    update = b.gets(P)
    assert x("e0fa02aabb") in update.body and x("e00804fdf20001") in update.body
    assert 251 not in update.attributes


@pytest.mark.parametrize("asn", [A, US])
def test_a_malformed_update_costs_no_more_than_it_must(lab, asn):
    bench = Bench(lab, asn, B)
    a, b = bench.connect()
    a.announce(P)
    b.gets(P)
    a.announce(P, x("800403 000001"))
    b.loses(P)
    a.announce(P, x("c00708 00000000 0a000001"))
    assert wire.AGGREGATOR not in b.gets(P).attributes
    a.announce(Q, wire.med(7), wire.med(9))
    assert bench.best(Q)["metric"] == 7
    a.announce(Q, path=[A, 0])
    wait_until(lambda: not bench.paths(Q))
    assert bench.drops() == 0
    a.announce(P6, wire.mp_reach([P6], "2001:db8::9"))
    a.speaker.expect_notification(3, 1)
    b.loses(P)
    assert "malformed UPDATE" in bench.router.log()


def test_a_malformed_update_is_logged_whole_with_its_prefixes(lab):
    bench = Bench(lab, A)
    (a,) = bench.connect()
    message = a.announcement(many_prefixes(600), x("800403 000001"))
    a.send(message)
    wait_until(lambda: "from byte 2048" in bench.router.log())
    log = bench.router.log()
    assert "attribute 4: wrong length" in log and "20.0.15.0/24 and 584 more" in log
    assert "".join(re.findall(r"(?:bytes|byte \d+): ([0-9a-f]+)", log)) == message.hex()


def test_an_aggregate_of_routes_with_one_path_has_that_path(lab):
    bench = Bench(lab, A, lines="aggregate-address 20.0.0.0/8 as-set")
    (a,) = bench.connect()
    path = x("400216 0201 0000fdf2 0102 00000009 00000008 0201 00000007")
    a.send(wire.update(many_prefixes(2), [wire.origin(), path, wire.next_hop(a.hop)]))
    assert bench.best("20.0.0.0/8")["aspath"]["string"] == "65010 {9,8} 7"
    a.announce("20.9.0.0/16", path=[A, 6])
    wait_until(lambda: bench.best("20.0.0.0/8")["aspath"]["string"] == "65010 {6,7,8,9}")


def test_a_route_that_no_longer_fits_is_withdrawn(lab):
    bench = Bench(lab, A, B)
    a, b = bench.connect()
    prefix = "192.0.2.0/25"
    a.announce(prefix)
    b.gets(prefix)
    full = a.announcement(prefix, wire.communities(*(f"1:{n}" for n in range(1011))))
    assert len(full) == 4096
    a.send(full)
    b.loses(prefix)
    assert len(bench.best(prefix)["community"]["list"]) == 1011
    a.announce(many_prefixes(1000)), a.announce(many_prefixes(1000, 1000))
    routes = b.until(lambda routes: len(routes) == 2000)
    assert max(len(update.body) for update in routes.values()) <= 4096 - 19


def test_parallel_sessions_to_one_router_are_each_told(lab):
    a, *twins = Bench(lab, A, B, B).peers
    for twin in twins:
        twin.speaker.router_id = "10.9.9.9"
        twin.connect()
    a.connect().announce(P)
    for twin in twins:
        twin.gets(P)
    a.withdraw(P)
    for twin in twins:
        twin.loses(P)


def test_a_denied_best_path_withdraws_the_permitted_one(lab):
    lines = f"""
     neighbor {{2}} filter-list FROM_A out
    bgp as-path access-list FROM_A permit ^{A}_"""
    a, b, c = Bench(lab, A, B, C, lines=lines).connect()
    a.announce(P, path=[A, 7])
    b.gets(P)
    c.announce(P)
    b.loses(P)


def test_the_last_change_within_an_interval_counts(lab):
    a, b = Bench(lab, A, B, lines="neighbor {2} advertisement-interval 2").connect()
    withdrawal = wire.update(withdraw=[P])
    a.announce(P)
    b.gets(P)
    a.send(withdrawal, a.announcement(P), a.announcement(Q))
    b.gets(Q)
    assert P in b.routes
    a.send(a.announcement(P), withdrawal)
    b.loses(P)


def test_end_of_rib_follows_the_routes_in_every_family(lab):
    bench = Bench(lab, A, B)
    a, b = bench.peers
    a.connect().send(*(a.announcement(many_prefixes(500, n)) for n in range(0, 5000, 500)))
    bench.wait_accepted(a, 5000)
    b.connect()
    markers = {}
    while len(markers) < 2:
        update = b.take()
        if update.kind == wire.UPDATE and not update.announced:
            markers[update.body] = len(b.routes)
    assert markers[END_OF_RIB[19:]] == 5000
    assert x("0000 0006 800f03 000201") in markers
    a.send(wire.update((), [x("900f0003 000201")]))
    ends = "show bgp neighbors " + a.address
    wait_until(
        lambda: bench.router.json(ends)[a.address]["gracefulRestartInfo"]["endOfRibRecv"][
            "ipv6Unicast"
        ]
    )


def test_every_form_of_link_local_next_hop_is_usable(lab):
    bench = Bench(lab, A, US, B)
    a, internal, b = bench.connect()
    forms = (["2001:db8::2"], ["2001:db8::2", "fe80::2"], ["::", "fe80::2"], ["fe80::2", "fe80::2"])
    prefixes = [f"2001:db8:{number + 1}::/48" for number in range(len(forms))]
    for prefix, hops in zip(prefixes, forms, strict=True):
        a.send(wire.update((), [wire.mp_reach([prefix], *hops), wire.origin(), wire.as_path(A)]))
        assert bench.best(prefix)["valid"]
        for listener in (internal, b):
            value = listener.gets(prefix).attributes[wire.MP_REACH]
            assert value[3] == 16 and any(value[4:20]) and value[4] != 0xFE
    global_only = wire.mp_reach([], "2001:db8::2")[3:]
    assert internal.routes[prefixes[1]].attributes[wire.MP_REACH].startswith(global_only)


@pytest.mark.parametrize("loop", ["800a08 09090909 0a000001", "800904 0a000001"])
def test_a_reflection_loop_removes_the_earlier_route(lab, loop):
    bench = Bench(lab, US, B)
    a, b = bench.connect()
    a.announce(P, x("800904 08080808 800a04 09090909"))
    assert not {ORIGINATOR_ID, CLUSTER_LIST, wire.LOCAL_PREF} & b.gets(P).attributes.keys()
    a.announce(P, x(loop))
    b.loses(P)
    assert not bench.paths(P)


def test_deterministic_med_ignores_the_order_of_arrival(lab):
    bench = Bench(lab, A, B, A, C, lines="bgp deterministic-med\nbgp bestpath compare-routerid")
    for peer, router_id in zip(bench.peers, ("1.1.1.1", "2.2.2.2", "3.3.3.3"), strict=False):
        peer.speaker.router_id = router_id
    first, second, third, listener = bench.connect()
    meds = {first: 200, second: 150, third: 100}
    for prefix, order in zip(many_prefixes(6), itertools.permutations(meds), strict=True):
        for peer in order:
            peer.announce(prefix, wire.med(meds[peer]))
            listener.after(peer)
        assert listener.routes[prefix].as_path() == [US, B]
        assert wire.MED not in listener.routes[prefix].attributes
        third.withdraw(prefix)
        assert listener.after(third)[prefix].as_path() == [US, A]


def test_what_a_refresh_leaves_out_is_removed(lab):
    a, b = Bench(lab, A, B).peers
    assert 70 in a.connect(ENHANCED_REFRESH).open.capabilities
    a.announce([P, Q])
    b.connect().gets(Q)
    a.send(wire.route_refresh(subtype=1), a.announcement(P))
    assert set(b.after(a)) == {P, Q}
    a.send(wire.route_refresh(subtype=2))
    b.loses(Q)
    assert P in b.after(a)
