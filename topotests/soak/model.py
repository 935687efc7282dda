"""The shape of the network, and the tables that it must reach.

feeder - 0 ----- 1 - feeder
         | \\   / |
         |   2   |        0 and 1 run throughout. 2 is paused, 3 killed and 4 stopped.
         | /   \\ |
         3 ----- 4
"""

import functools

ROUTERS = range(5)
LINKS = [(0, 1), (0, 2), (1, 2), (0, 3), (2, 3), (1, 4), (2, 4), (3, 4)]
FED = (0, 1)
FEEDER_AS = 64900

AsPath = tuple[int, ...]
# What each feeder announces for a prefix; empty if nothing.
Offers = tuple[AsPath, ...]


def as_of(router: int) -> int:
    return 65000 + router


def neighbors(router: int) -> list[int]:
    return sorted(a + b - router for a, b in LINKS if router in (a, b))


@functools.cache
def stable_paths(offers: Offers) -> list[list[AsPath]]:
    """Each router's paths, best first: the shortest, then from the lowest AS and router ID."""
    paths: list[list[AsPath]] = [[] for _ in ROUTERS]
    while True:
        before = list(paths)
        for router in ROUTERS:
            heard = [
                (as_of(other), *paths[other][0]) for other in neighbors(router) if paths[other]
            ]
            heard += [offers[router]] if router in FED and offers[router] else []
            usable = (path for path in heard if as_of(router) not in path)
            paths[router] = sorted(usable, key=lambda path: (len(path), path[0]))
        if paths == before:
            return paths
