"""Seeded random networks of a few routers, as FRR configurations.

Routes flow only from a router to those with higher numbers. So whatever the policies, a network
has one outcome, which does not depend on timing.
"""

import random
import re
from dataclasses import dataclass, field
from ipaddress import ip_network

CONFEDERATION = 500
MEMBERS = (65101, 65102, 65103)
ASES = (100, 200, 300, 64600, 64700, 4200000001, 70000)
PREFIXES = ("20.1.0.0/24", "20.1.1.0/24", "20.1.2.0/23", "20.2.0.0/16", "20.2.5.0/24", "30.0.0.0/8")
AGGREGATES = ("20.1.0.0/16", "20.0.0.0/8")
AS_SET_AGGREGATES = ("20.1.0.0/17", "20.0.0.0/9")
LISTS = """
ip prefix-list NONE seq 5 deny any
ip prefix-list P1 seq 5 permit 20.1.0.0/16 le 24
ip prefix-list P2 seq 5 deny 20.0.0.0/8 ge 24
ip prefix-list P2 seq 10 permit any
ip prefix-list HOPS seq 5 permit 10.9.0.2/31 le 32
access-list A1 seq 5 permit 20.2.0.0/16
access-list A1 seq 10 permit 20.1.0.0/24 exact-match
bgp as-path access-list S1 seq 5 deny _200_
bgp as-path access-list S1 seq 10 permit .*
bgp as-path access-list S2 seq 5 permit ^[0-9]+_[0-9]+$
bgp community-list standard C1 seq 5 permit 1:1
bgp community-list standard C2 seq 5 permit 1:1 2:2
bgp community-list expanded C3 seq 5 permit ^[23]:
bgp large-community-list standard L1 seq 5 permit 1:2:3
bgp extcommunity-list standard E1 seq 5 permit rt 1:5
route-map IF_P1 permit 10
 match ip address prefix-list P1
 set metric 30
route-map UNSUPPRESS permit 10
 match ip address prefix-list P2
 set community 3:3
route-map CALLED deny 10
 match community C2
route-map CALLED permit 20
 set large-community 7:8:9 additive
"""
# Each row holds alternatives for one line of an entry.
MATCHES = (
    ("ip address prefix-list P1", "ip address prefix-list P2", "ip address A1"),
    ("as-path S1", "as-path S2"),
    ("community C1", "community C2 exact-match", "community C3"),
    ("large-community L1",),
    ("extcommunity E1",),
    ("metric 10", "metric 30"),
    ("origin igp", "origin incomplete"),
    ("local-preference 200", "local-preference 100"),
    ("ip next-hop address 10.9.0.1", "ip next-hop prefix-list HOPS"),
    ("tag 7",),
)
SETS = (
    ("as-path exclude 200",),
    ("as-path prepend 64900", "as-path prepend 200 900", "as-path prepend last-as 2"),
    ("community 1:1", "community 2:2 3:3 additive", "community none", "comm-list C1 delete"),
    ("large-community 1:2:3", "large-community 4:5:6 additive"),
    ("extcommunity rt 1:5", "extcommunity soo 10.0.0.1:7"),
    ("local-preference 200", "local-preference 50", "local-preference +20"),
    ("metric 10", "metric 30", "metric +5", "metric -20"),
    ("origin egp", "origin incomplete"),
    ("weight 100", "weight 40000"),
    ("tag 7",),
)
RARE_SETS = (
    "community no-export additive",
    "community local-AS",
    "community no-advertise",
    "community graceful-shutdown additive",
    "community blackhole",
    "atomic-aggregate",
    "aggregator as 9 9.9.9.9",
)
NEXT_HOP_SETS = ("ip next-hop 192.0.2.9", "ip next-hop peer-address")
JUMPS = (" on-match next", " on-match goto 30", " call CALLED")
ROUTER_OPTIONS = (
    "bgp always-compare-med",
    "bgp bestpath med missing-as-worst",
    "bgp bestpath as-path multipath-relax",
    "bgp bestpath as-path ignore",
    "bgp cluster-id 9.9.9.9",
    "bgp default local-preference 150",
    "bgp route-reflector allow-outbound-policy",
    "no bgp client-to-client reflection",
    "maximum-paths 2",
    "maximum-paths ibgp 1",
)
SENDER_OPTIONS = (
    "next-hop-self",
    "next-hop-self force",
    "attribute-unchanged med",
    "attribute-unchanged next-hop",
    "prefix-list P2 out",
    "filter-list S1 out",
    "distribute-list A1 out",
    "unsuppress-map UNSUPPRESS",
    "default-originate route-map IF_P1",
    "default-originate",
)
EXTERNAL_SENDER_OPTIONS = (
    "as-override",
    "remove-private-AS",
    "remove-private-AS all",
    "remove-private-AS replace-AS",
    "remove-private-AS all replace-AS",
    "attribute-unchanged as-path",
)
ROLES = (("provider", "customer"), ("customer", "provider"), ("peer", "peer"))
RECEIVER_OPTIONS = (
    "allowas-in 1",
    "allowas-in 2",
    "allowas-in origin",
    "weight 50",
    "soft-reconfiguration inbound",
    "filter-list S1 in",
    "enforce-first-as",
)

# What stays at the level of `router bgp`. The rest belongs to the address family.
ROUTER_LEVEL = re.compile(
    r" (no )?bgp | neighbor \S+ (remote-as|update-source|local-|passive|timers|enforce-first-as)"
)
IPV6_WORDS = (
    (r"(?m)^access-list", "ipv6 access-list"),
    (r"set ip next-hop 192.0.2.9", "set ipv6 next-hop global 2001:db8::9"),
    (r"\bip (prefix-list|address|next-hop)", r"ipv6 \1"),
    (r"10.9.0.2/31 le 32", "2001:db8:9::2/127 le 128"),
    (r"10\.9\.0\.", "2001:db8:9::"),
    (r"\b([lg]e) 24", r"\1 40"),
)


def in_ipv6(text):
    """The same addresses, prefixes and commands in IPv6. A prefix moves into 2a00::/16."""

    def moved(found):
        network = ip_network(found[0])
        bits = 0x2A00 << 112 | int(network.network_address) << 80
        return str(ip_network((bits, 16 + network.prefixlen)))

    for pattern, replacement in IPV6_WORDS:
        text = re.sub(pattern, replacement, text)
    return re.sub(r"[\d.]{7,}/\d+", moved, text)


@dataclass
class Router:
    number: int
    asn: int
    router_id: str
    maps: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    @property
    def address(self):
        return f"10.9.0.{self.number}"

    def config(self, family):
        lines = [
            LISTS,
            *self.maps,
            f"router bgp {self.asn}",
            *[" no bgp default ipv4-unicast", " bgp default ipv6-unicast"] * (family == "ipv6"),
            *(line for line in self.lines if ROUTER_LEVEL.match(line)),
            f" address-family {family} unicast",
            *(line for line in self.lines if not ROUTER_LEVEL.match(line)),
        ]
        return in_ipv6("\n".join(lines)) if family == "ipv6" else "\n".join(lines)

    @property
    def is_member(self):
        return self.asn in MEMBERS

    def asn_towards(self, other):
        return CONFEDERATION if self.is_member and not other.is_member else self.asn

    def neighbor(self, other, *settings):
        self.lines += [f" neighbor {other.address} {setting}" for setting in settings]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.aggregates = set()

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, options, probability):
        return [option for option in options if self.chance(probability)]

    def one_of(self, options, probability):
        return [self.random.choice(options)] if self.chance(probability) else []

    def route_map(self, router, on_session=True):
        name = f"M{len(router.maps)}"
        lines = []
        for seq in (10, 20, 30) if on_session else (30,):
            permit = seq == 30 or self.chance(0.8)
            lines.append(f"route-map {name} {'permit' if permit else 'deny'} {seq}")
            if seq < 30:
                rows = self.random.sample(MATCHES, self.random.choice((1, 1, 2)))
                lines += [f" match {self.random.choice(row)}" for row in rows]
            if permit:
                lines += [f" set {self.random.choice(row)}" for row in self.some(SETS, 0.2)]
                rare = RARE_SETS + NEXT_HOP_SETS * on_session
                lines += [f" set {choice}" for choice in self.one_of(rare, 0.12)]
                lines += self.one_of(JUMPS, 0.25 * (seq < 30))
        router.maps.append("\n".join(lines))
        return name

    def router(self, number, asn):
        router = Router(number, asn, f"10.0.{self.random.randrange(3)}.{number}")
        router.lines += [
            f" bgp router-id {router.router_id}",
            " no bgp ebgp-requires-policy",
            " no bgp network import-check",
            " bgp disable-ebgp-connected-route-check",
            " no bgp suppress-duplicates",  # FRR takes a missing MED for a repeat of MED 0
            " bgp deterministic-med",
            " bgp bestpath compare-routerid",
            *(f" {option}" for option in self.some(ROUTER_OPTIONS, 0.12)),
        ]
        if router.is_member:
            others = " ".join(str(member) for member in MEMBERS if member != asn)
            router.lines.append(f" bgp confederation identifier {CONFEDERATION}")
            router.lines.append(f" bgp confederation peers {others}")
        for prefix in self.some(PREFIXES, 0.75 if number <= 2 else 0.1):
            policy = f" route-map {self.route_map(router, False)}" if self.chance(0.6) else ""
            router.lines.append(f" network {prefix}{policy}")
        for prefix in self.one_of(AGGREGATES + AS_SET_AGGREGATES * (not router.is_member), 0.25):
            options = ["as-set"] * (prefix in AS_SET_AGGREGATES) + self.some(["summary-only"], 0.4)
            options += self.some(["origin egp", f"route-map {self.route_map(router, False)}"], 0.2)
            # FRR leaves out its own aggregate if it has learned one that looks the same.
            if prefix not in self.aggregates or prefix in AGGREGATES:
                router.lines.append(f" aggregate-address {prefix} {' '.join(options)}")
            self.aggregates.add(prefix)
        return router

    def session(self, sender, receiver, route_servers):
        internal = sender.asn == receiver.asn
        external = not internal and not (sender.is_member and receiver.is_member)
        ends = ((sender, receiver), (receiver, sender))
        local_as = {
            end.number: 800 + end.number
            for end, _ in ends
            if external and not end.is_member and self.chance(0.12)
        }
        for end, other in ends:
            remote_as = local_as.get(other.number, other.asn_towards(end))
            end.neighbor(other, f"remote-as {remote_as}", f"update-source {end.address}")
            if end.number in local_as:
                manner = self.random.choice(("", "no-prepend", "no-prepend replace-as"))
                end.neighbor(other, f"local-as {local_as[end.number]} {manner}")
            if internal and self.chance(0.6):
                end.neighbor(other, "route-reflector-client")
            if external and end in route_servers:
                end.neighbor(other, "route-server-client")
        sender.neighbor(receiver, "passive", "prefix-list NONE in")
        options = SENDER_OPTIONS + EXTERNAL_SENDER_OPTIONS * (external and not sender.is_member)
        for option in self.one_of(options, 0.65):
            if sender not in route_servers or "attribute-unchanged" not in option:
                sender.neighbor(receiver, option)
        receiver.neighbor(sender, "timers connect 1", *self.one_of(RECEIVER_OPTIONS, 0.4))
        if (
            external
            and not (local_as or sender.is_member or receiver.is_member)
            and self.chance(0.3)
        ):
            for (end, other), role in zip(ends, self.random.choice(ROLES), strict=True):
                end.neighbor(other, f"local-role {role}")
        for kind in self.one_of(("standard", "extended", "large"), 0.1):
            sender.lines.append(f" no neighbor {receiver.address} send-community {kind}")
        for (end, other), direction in zip(ends, ("out", "in"), strict=True):
            if self.chance(0.35):
                end.neighbor(other, f"route-map {self.route_map(end)} {direction}")

    def network(self):
        pool = self.random.sample(ASES, self.random.choice((1, 2, 3, 5)))
        pool += self.random.choice(((), (), MEMBERS[:2], MEMBERS))
        routers = [self.router(number, self.random.choice(pool)) for number in range(1, 7)]
        route_servers = self.some([one for one in routers if not one.is_member], 0.15)
        for index, receiver in enumerate(routers[1:], 1):
            senders = self.some(routers[:index], 0.6) or [routers[index - 1]]
            # FRR sends no next-best path, so a route server gets only one for each prefix.
            if receiver in route_servers:
                own = (" network ", " aggregate-address ")
                receiver.lines = [line for line in receiver.lines if not line.startswith(own)]
                del senders[1:]
            for sender in senders:
                self.session(sender, receiver, route_servers)
        return routers
