"""Options that write our AS into a path."""

import pytest

from route_bench import Bench, P

MAP = "route-map M permit 10\n set as-path replace 64512"
SUBSTITUTIONS = {
    "remove-private-AS": ("neighbor {n} remove-private-AS all replace-AS", 64512),
    "as-override": ("neighbor {n} as-override", 200),
    "route-map": ("neighbor {n} route-map M out", 64512),
}


@pytest.mark.parametrize("confederation", [False, True])
@pytest.mark.parametrize("option", SUBSTITUTIONS)
def test_each_neighbor_gets_the_as_that_it_sees(lab, option, confederation):
    line, replaced = SUBSTITUTIONS[option]
    lines = [" bgp confederation identifier 500"] * confederation
    lines += [" neighbor {2} local-as 300 no-prepend replace-as", " neighbor {3} local-as 400"]
    lines += [line.replace("{n}", f"{{{number}}}") for number in (2, 3, 4)]
    a, *others = Bench(lab, 100, 200, 200, 200, lines="\n".join([*lines, MAP])).connect()
    a.announce(P, path=[100, replaced, 7])
    ours = 500 if confederation else 65001
    # Behind local-as, remove-private-AS also hides a private AS of our own.
    both = [400] if option == "remove-private-AS" and not confederation else [400, ours]
    assert [peer.gets(P).as_path() for peer in others] == [
        [300, 100, 300, 7],
        [*both, 100, 400, 7],
        [ours, 100, ours, 7],
    ]


def test_an_inbound_map_writes_the_as_that_the_sender_sees(lab):
    lines = f" neighbor {{1}} local-as 300 no-prepend\n neighbor {{1}} route-map M in\n{MAP}"
    bench = Bench(lab, 100, lines=lines)
    bench.connect()[0].announce(P, path=[100, 64512, 7])
    assert bench.best(P)["aspath"]["string"] == "100 300 7"
