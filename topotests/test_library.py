"""The installed library, as the author of a daemon meets it."""

import json
import re
import signal
import socket
import subprocess
import warnings
from pathlib import Path

from rondolab.testing import wait_until


def test_each_header_compiles_alone_as_c_and_cxx(prefix):
    include = prefix / "include"
    headers = sorted(include.rglob("*.h"))
    assert len(headers) > 30
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{include}"]
    compilers = [["cc", "-std=gnu11", "-x", "c"], ["c++", "-std=gnu++17", "-x", "c++"]]
    runs = [subprocess.Popen([*compiler, *flags, *headers]) for compiler in compilers]
    assert [run.wait() for run in runs] == [0, 0]


def test_the_umbrella_header_covers_the_library(prefix):
    include = prefix / "include"
    rule = subprocess.check_output(
        ["cc", "-MM", f"-I{include}", include / "rondo/rondo.h"], text=True
    )
    headers = [
        path for path in include.glob("rondo/*/*.h") if path.parent.name not in ("agentx", "compat")
    ]
    assert [path for path in headers if str(path) not in rule] == []


def exported(library):
    """The library's public symbols, as NAME@@VERSION."""
    table = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    symbols = [line.split()[2] for line in table.splitlines() if line.split()[1] != "A"]
    return {symbol for symbol in symbols if not re.search("^__odr_asan|@RONDO_PRIVATE$", symbol)}


def test_no_released_symbol_is_dropped(prefix):
    listing = Path(__file__).parent.parent / "debian/librondo0.symbols"
    sections = re.findall(r"^(lib\S+) .*\n((?:[ *].*\n)+)", listing.read_text(), re.M)
    assert {name for name, _ in sections} == {path.name for path in prefix.glob("lib/*.so.?")}
    for name, lines in sections:
        promised = {f"{s}@@{v}" for s, v in re.findall(r"^ (\w+)@(\w+) ", lines, re.M) if s != v}
        present = exported(prefix / "lib" / name)
        assert promised and sorted(promised - present) == [], f"{name} would break its users"
        if present - promised:
            warnings.warn(f"add to {listing}: {sorted(present - promised)}", stacklevel=1)


def test_only_declared_symbols_are_exported_and_all_are_versioned(prefix):
    library = prefix / "lib/librondo.so"
    assert "[librondo.so.0]" in subprocess.check_output(["readelf", "-d", library], text=True)
    symbols = exported(library)
    text = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    declared = {f"{word}@@RONDO_0" for word in re.findall(r"\w+", text)}
    assert len(symbols) > 100 and symbols - declared == set()


def test_a_command_can_be_declared_in_cxx(prefix):
    source = """#include <rondo/rondo.h>
        RD_CLI_MODE(mode, "m", "config", "config-m");
        RD_COMMAND(hello, "m", "hello", "Greet") { return rd_cli_warn(cli, "hello"); }"""
    command = ["c++", "-fsyntax-only", "-Wall", "-Werror", f"-I{prefix}/include", "-x", "c++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def dial(lab, port):
    client = lab.root.socket(socket.AF_INET, socket.SOCK_STREAM)
    client.settimeout(20)
    client.connect(("127.0.0.1", port))
    return client


def test_echod(lab, echod, examples):
    assert len((examples / "echod.c").read_text().splitlines()) < 200
    daemon = echod((examples / "echod.conf").read_text())
    with dial(lab, 7007) as client:
        assert client.recv(99) == b"Hello from Rondo\n"
        client.sendall(b"ping")
        assert client.recv(99) == b"ping"
        assert daemon.cli("show echo clients") == "Client 1: 4 bytes echoed\n"
        assert daemon.json("show echo clients") == {"1": 4}
        data = json.loads(daemon.cli("show configuration running json"))
        assert data["echod:server"]["port"] == 7007

        daemon.config.write_text("echo port 7008\n")
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "echo port 7008" in daemon.cli("show running-config"))
        assert "greeting" not in daemon.cli("show running-config")
        dial(lab, 7008).close()
        client.sendall(b"still here")
        assert client.recv(99) == b"still here"


def test_echod_refuses_what_it_cannot_do(lab, echod):
    daemon = echod("echo port 7007\n")
    with lab.root.socket(socket.AF_INET, socket.SOCK_STREAM) as rival:
        rival.bind(("127.0.0.1", 7009))
        rival.listen()
        assert "in use" in daemon.cli("configure", "echo port 7009", check=False)
    assert "%" in daemon.cli("configure", "echo greeting " + "x" * 81, check=False)
    assert re.findall("^echo .*", daemon.cli("show running-config"), re.M) == ["echo port 7007"]
    dial(lab, 7007).close()
