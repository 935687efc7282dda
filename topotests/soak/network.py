"""The routers, each in its own namespace, with snmpd and rondo-snmp beside the first."""

from rondolab import snmp
from rondolab.daemons import VtyDaemon
from rondolab.lab import Lab
from rondolab.sandbox import HAS_IPV6

from .feeder import Feeder
from .model import FED, LINKS, ROUTERS, as_of, neighbors

_FIREWALL = """table inet soak {
    set cut { type ifname; }
    chain input { type filter hook input priority 0; iifname @cut drop; }
}"""


def address(router: int, towards: int) -> str:
    return f"10.{min(router, towards) + 1}.{max(router, towards)}.{router + 1}"


def _addresses(ipv4: str) -> str:
    _, a, b, host = ipv4.split(".")
    return f"{ipv4}/24" + f" 2001:db8:{a}:{b}::{host}/64" * HAS_IPV6


def _config(router: int) -> str:
    text = f"""
        route-map NOTHING deny 10
        router bgp {as_of(router)}
         bgp router-id 10.255.0.{router + 1}
         bgp log-neighbor-changes
         bgp bestpath compare-routerid
         no bgp ebgp-requires-policy
         neighbor CORE peer-group
         neighbor CORE remote-as external
         neighbor CORE timers 1 3
         neighbor CORE timers connect 1
         neighbor FEED peer-group
         neighbor FEED remote-as external
         bgp listen range 10.9.0.0/16 peer-group FEED"""
    for other in neighbors(router):
        text += f"\n         neighbor {address(other, router)} peer-group CORE"
    for family in ("ipv4", "ipv6"):
        text += f"""
         address-family {family} unicast
          neighbor CORE activate
          neighbor FEED activate
          neighbor FEED route-map NOTHING out
          maximum-paths 1
         exit-address-family"""
    return text


class Network:
    def __init__(self, lab: Lab, prefixes: int) -> None:
        self.lab = lab
        self.spaces = [lab.netns(f"r{router}") for router in ROUTERS]
        self._interfaces: dict[tuple[int, int], str] = {}
        for a, b in LINKS:
            self._interfaces[a, b], self._interfaces[b, a] = lab.link(
                self.spaces[a], _addresses(address(a, b)), self.spaces[b], _addresses(address(b, a))
            )
        outside = lab.netns("feeders")
        for router in FED:
            near, far = (_addresses(f"10.9.{router}.{host}") for host in (1, 2))
            lab.link(self.spaces[router], near, outside, far)
        for space in self.spaces:
            space.run("nft", "-f", "-", input=_FIREWALL)
        self.master = snmp.Master(lab, self.spaces[0])
        self.routers = [self._start(router) for router in ROUTERS]
        self.subagent = self.master.start_rondo_snmp()
        self.daemons = [*self.routers, self.subagent]
        self.feeders = [Feeder(outside, router, prefixes) for router in FED]
        for feeder in self.feeders:
            feeder.connect()

    def _start(self, router: int) -> VtyDaemon:
        config, flags = _config(router), []
        if router == 0:
            config += "\n        agentx\n        dump bgp all-et messages.gz"
            flags = self.master.module_flags()
        return self.lab.sim(
            f"r{router}", config, netns=self.spaces[router], kernel=True, args=flags
        )

    def cut(self, links: list[tuple[int, int]]) -> None:
        """Each (a, b) makes a deaf to b. All else is mended."""
        for router, space in enumerate(self.spaces):
            names = [self._interfaces[link] for link in links if link[0] == router]
            adding = "".join(f'add element inet soak cut {{ "{name}" }}\n' for name in names)
            space.run("nft", "-f", "-", input=f"flush set inet soak cut\n{adding}")
