"""`rondo-lab snmp`: snmpd, rondo-snmp and two routers in a private namespace, and some polls."""

import os
import shlex
import subprocess
import time

from . import console, programs, snmp
from .lab import Lab
from .wait import wait_until

MOST_ROUTES = 2_000_000
MOST_INTERFACES = 20_000
_ROWS_SHOWN = 3
_POLLS = (
    ("ifNumber", "snmpget", snmp.IF_NUMBER),
    ("ifDescr", "snmpbulkget", f"{snmp.IF_ENTRY}.2"),
    ("inetCidrRouteNumber", "snmpget", snmp.ROUTE_NUMBER),
    ("inetCidrRouteIfIndex", "snmpbulkget", snmp.ROUTE_IF_INDEX),
    ("bgpPeerState", "snmpgetnext", snmp.BGP_PEER_STATE),
    ("bgp4PathAttrOrigin", "snmpbulkget", snmp.BGP_PATH_ORIGIN),
)


def _router_config(own: int, other: int) -> str:
    networks = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24") if own == 2 else ()
    return f"""agentx
router bgp {65000 + own}
 bgp router-id 10.0.0.{own}
 no bgp ebgp-requires-policy
 neighbor 127.0.0.{other} remote-as external
 neighbor 127.0.0.{other} update-source 127.0.0.{own}
 neighbor 127.0.0.{other} timers connect 1
""" + "".join(f" network {network}\n" for network in networks)


def _start(lab: Lab, routes: int, interfaces: int) -> snmp.Master:
    console.note(f"adding {routes:,} routes and {interfaces:,} interfaces to a private namespace")
    snmp.add_uplink(lab.root)
    snmp.add_interfaces(lab.root, interfaces)
    snmp.add_routes(lab.root, routes)
    master = snmp.Master(lab)
    began = time.monotonic()
    daemon = master.start_rondo_snmp()
    seconds, mib = time.monotonic() - began, daemon.process.pss_bytes() / 2**20
    console.note(f"rondo-snmp serves them after {seconds:.2f} s, in {mib:.0f} MiB")
    router = lab.sim("r1", _router_config(1, 2), "127.0.0.1", args=master.module_flags())
    lab.sim("r2", _router_config(2, 1), "127.0.0.2")
    snmp.wait_registered(router)
    wait_until(lambda: len(master.walk(snmp.BGP_PATH_ORIGIN)) == _ROWS_SHOWN, 30, "BGP routes")
    return master


def run(routes: int, interfaces: int, shell: bool) -> int:
    for program in ("snmpd", "snmpget"):
        programs.find(program)
    with Lab() as lab:
        master = _start(lab, routes, interfaces)
        for name, tool, oid in _POLLS:
            flags = ["-On", f"-Cr{_ROWS_SHOWN}"] if tool == "snmpbulkget" else ["-On"]
            print(f"\n# {name}\n$ {shlex.join([*master.command(tool, *flags), oid])}")
            print(master.run(tool, oid, flags=flags), end="", flush=True)
        if not shell:
            return 0
        console.note("\nThis shell is inside the namespace; leaving it ends the demonstration.")
        enter = [programs.find("nsenter"), *lab.sandbox.nsenter_flags(lab.root), "--"]
        words = [*enter, os.environ.get("SHELL", "sh")]
        return subprocess.run(words, env={"MIBS": "", **os.environ}, check=False).returncode
