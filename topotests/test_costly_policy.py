"""Policy that takes long pauses one peer's input, and loses neither a route nor a session."""

import socket

from rondolab.testing import wait_until, wire
from rondolab.testing.rpki import roas
from route_bench import ENHANCED_REFRESH, A, B, Bench, P, Q, many_prefixes, packed_prefixes

# No index helps with patterns that have no literal, and the map looks at each prefix.
COSTLY = "\n".join(
    [
        " neighbor {1} route-map IN in",
        *(
            f"bgp as-path access-list L deny _[7][{n % 10}]{'.?' * (n // 10 % 9)}[x{n}][y]"
            for n in range(1500)
        ),
        "bgp as-path access-list L permit .*",
        "ip prefix-list ALL permit any",
        "route-map IN permit 10\n match as-path L\n match ip address prefix-list ALL",
    ]
)


def has_had_backlog(bench):
    return "bgp_backlog_step" in bench.router.cli("show thread cpu")


def test_long_updates_are_taken_whole_and_in_order(lab):
    bench = Bench(lab, A, B, lines=COSTLY)
    a, b = bench.connect()
    attributes = [wire.origin(), wire.as_path(A), wire.next_hop(a.hop)]
    six = [f"2001:db8:{n:x}::/48" for n in range(1, 200)]
    both = [*attributes, wire.mp_reach(six, "2001:db8::9")]
    a.send(*(wire.update(packed_prefixes(900, 900 * n), attributes) for n in range(3)))
    a.send(wire.update(packed_prefixes(300, 2700), both, withdraw=packed_prefixes(300)))
    a.send(wire.update(withdraw=packed_prefixes(100, 2900)))
    b.until(lambda routes: set(routes) == {*many_prefixes(2600, 300), *six})
    assert has_had_backlog(bench) and not bench.drops()


def test_a_session_that_ends_with_a_backlog_leaves_nothing_and_comes_back(lab):
    bench = Bench(lab, A, B, lines=COSTLY)
    a, b = bench.connect()
    a.send(a.announcement(many_prefixes(900)), wire.notification(6, 2))
    wait_until(bench.drops)
    a.connect()
    assert not b.after(a)


def test_listings_that_pause_among_the_paths_of_a_prefix_are_whole(lab):
    bench = Bench(lab, A, lines=" neighbor {1} soft-reconfiguration inbound\n" + COSTLY)
    a = bench.peers[0].connect(wire.capability(69, bytes([0, 1, 1, 2])))
    paths = b"".join(n.to_bytes(4) + wire.nlri([Q if n % 2 else P]) for n in range(400))
    a.send(wire.update(paths, [wire.origin(), wire.as_path(A), wire.next_hop(a.hop)]))
    bench.wait_accepted(a, 400)
    routes = bench.router.json("show bgp ipv4 unicast route-map IN")["routes"]
    assert {prefix: len(paths) for prefix, paths in routes.items()} == {P: 200, Q: 200}
    assert len(bench.paths(P)) == 200
    received = bench.router.json(f"show bgp ipv4 unicast neighbors {a.address} received-routes")
    assert received["totalPrefixCounter"] == 400 and set(received["receivedRoutes"]) == {P, Q}


def test_a_new_roa_reaches_every_path_of_a_prefix(lab):
    (lab.dir / "roas").write_text(roas((A, P, 24)))
    rov = "route-map IN permit 10\n call ROV\nroute-map ROV permit 10\n match rpki valid"
    bench = Bench(lab, A, lines=f"{COSTLY}\n{rov}\nrpki\n roa-file {lab.dir}/roas")
    a = bench.peers[0].connect(wire.capability(69, bytes([0, 1, 1, 2])))
    paths = b"".join(n.to_bytes(4) + wire.nlri([P]) for n in range(400))
    a.send(wire.update(paths, [wire.origin(), wire.as_path(A), wire.next_hop(a.hop)]))
    bench.wait_accepted(a, 400)
    (lab.dir / "roas").write_text(roas((B, P, 24)))
    bench.wait_accepted(a, 0)


def test_what_a_peer_sent_before_its_restart_is_kept(lab):
    bench = Bench(lab, A, lines=COSTLY)
    a = bench.peers[0].connect(wire.capability(64, bytes([0, 120, 0, 1, 1, 128])))
    a.send(a.announcement(many_prefixes(900)), wire.update(withdraw=packed_prefixes(100)))
    a.speaker.socket.shutdown(socket.SHUT_WR)
    wait_until(bench.drops)
    assert set(bench.router.routes()) == set(many_prefixes(800, 100)) and has_had_backlog(bench)


def test_a_route_that_a_pattern_gives_up_on_is_denied(lab):
    slow = r"^(([0-9]+)_?)*\2[xy]|_666$"
    lines = [
        " neighbor {1} route-map IN in\n neighbor {2} filter-list NOT-BAD in",
        f"bgp as-path access-list BAD permit {slow}",
        f"bgp as-path access-list NOT-BAD deny {slow}\nbgp as-path access-list NOT-BAD permit .*",
        "route-map IN deny 10\n match as-path BAD\nroute-map IN permit 20",
    ]
    bench = Bench(lab, A, B, lines="\n".join(lines))
    for peer in bench.connect():
        peer.announce(P, path=[peer.asn, *range(64500, 64520), 666])
        peer.announce(Q)
    wait_until(lambda: len(bench.paths(Q)) == 2)
    assert not bench.paths(P)
    assert "List BAD: the pattern of entry 5 takes too long" in bench.router.log()


def test_a_flood_of_refresh_markers_keeps_fresh_routes_and_sweeps_stale_ones(lab):
    bench = Bench(lab, A)
    a = bench.peers[0].connect(ENHANCED_REFRESH)
    a.announce(many_prefixes(900))
    a.send(*[wire.route_refresh(subtype=1) + a.announcement(P)] * 512)
    a.send(wire.route_refresh(subtype=2))
    wait_until(lambda: bench.paths(P))
    bench.wait_accepted(a, 1)
    assert bench.paths(P) and has_had_backlog(bench)
