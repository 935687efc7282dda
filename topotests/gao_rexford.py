"""An independent solver for Gao-Rexford routing. It shares nothing with the lab or the router."""

import bz2
from collections import defaultdict


def read_caida(path):
    """(a, b, code) rows of a serial-1 or serial-2 file."""
    with (bz2.open if path.suffix == ".bz2" else open)(path, "rt") as file:
        return [tuple(map(int, line.split("|")[:3])) for line in file if line[0] != "#"]


def solve(rows, origins):
    """Each AS's path to a prefix, without itself. `origins` maps an AS to the path it claims.

    Routes climb to providers, cross one peering, and descend to customers. Within each phase the
    shorter path wins, and then the lower neighbour.
    """
    providers, peers, customers = defaultdict(list), defaultdict(list), defaultdict(list)
    for a, b, code in rows:
        (customers if code == -1 else peers)[a].append(b)
        (providers if code == -1 else peers)[b].append(a)
    paths = {asn: tuple(claimed) for asn, claimed in origins.items()}

    def spread(neighbours, onwards):
        by_length = defaultdict(list)
        for asn, path in paths.items():
            by_length[len(path)].append(asn)
        while by_length:
            length = min(by_length)
            for sender in sorted(by_length.pop(length)):
                path = (sender, *paths[sender])
                for receiver in neighbours[sender]:
                    if receiver not in paths and receiver not in path:
                        paths[receiver] = path
                        if onwards:
                            by_length[length + 1].append(receiver)

    spread(providers, onwards=True)
    spread(peers, onwards=False)
    spread(customers, onwards=True)
    return paths
