"""Process 1 of a sandbox. It starts programs, and makes namespaces and sockets, on request.

It ends when the other end of its channel closes, however that came about, and the kernel then
kills everything else in the PID namespace. It runs as a script and imports nothing of the package.
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import signal
import socket
import sys

CLONE_NEWNS = 0x20000
CLONE_NEWNET = 0x40000000
MS_BIND = 0x1000
MAX_MESSAGE = 1 << 17

libc = ctypes.CDLL(None, use_errno=True)
Reply = tuple[int | None, list[int]]


def check(result: int, what: str) -> None:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code), what)


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    check(libc.mount(source.encode(), target.encode(), kind.encode(), flags, None), target)


def current(kind: str) -> int:
    return os.open(f"/proc/self/ns/{kind}", os.O_RDONLY)


class Init:
    """Each public method is a request. Descriptors that came with it are its first argument."""

    def __init__(self) -> None:
        mount("tmpfs", "/run", "tmpfs")
        self._networks = [current("net")]
        self._mounts = current("mnt")
        self._frr_mounts: int | None = None
        self._statuses: dict[int, int] = {}

    def _enter(self, network: int) -> None:
        check(libc.setns(self._networks[network], CLONE_NEWNET), "setns")

    def _enter_frr_mounts(self) -> None:
        """FRR litters /var/tmp, and insists that its user be in the frrvty group."""
        if self._frr_mounts is None:
            check(libc.unshare(CLONE_NEWNS), "unshare")
            mount("tmpfs", "/var/tmp", "tmpfs")
            with open("/var/tmp/group", "w") as group:
                group.write("root:x:0:\nfrrvty:x:0:root\n")
            mount("/var/tmp/group", "/etc/group", flags=MS_BIND)
            self._frr_mounts = current("mnt")
        check(libc.setns(self._frr_mounts, CLONE_NEWNS), "setns")

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                self._statuses[child[0]] = os.waitstatus_to_exitcode(child[1])

    def hello(self, fds: list[int]) -> Reply:
        return None, [os.pidfd_open(os.getpid())]

    def network(self, fds: list[int], name: str) -> Reply:
        """Makes a network namespace that `ip` knows by this name."""
        check(libc.unshare(CLONE_NEWNET), "unshare")
        os.makedirs("/run/netns", exist_ok=True)
        os.mknod(f"/run/netns/{name}")
        mount("/proc/self/ns/net", f"/run/netns/{name}", flags=MS_BIND)
        self._networks.append(current("net"))
        return len(self._networks) - 1, []

    def socket(self, fds: list[int], network: int, family: int, kind: int, proto: int) -> Reply:
        self._enter(network)
        return None, [socket.socket(family, kind, proto).detach()]

    def open(self, fds: list[int], network: int, path: str, flags: int) -> Reply:
        self._enter(network)
        return None, [os.open(path, flags)]

    def spawn(
        self,
        fds: list[int],
        network: int,
        argv: list[str],
        env: dict[str, str],
        cwd: str,
        nice: int,
        frr_mounts: bool,
    ) -> Reply:
        self._enter(network)
        try:
            if frr_mounts:
                self._enter_frr_mounts()
            os.chdir(cwd)
            pid = os.posix_spawn(
                argv[0],
                argv,
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, n) for n, fd in enumerate(fds)],
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGHUP),
            )
        finally:
            if frr_mounts:
                check(libc.setns(self._mounts, CLONE_NEWNS), "setns")
        if nice:
            os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, 0) + nice)
        self._statuses.pop(pid, None)
        return pid, [os.pidfd_open(pid)]

    def status(self, fds: list[int], pid: int) -> Reply:
        self.reap()
        return self._statuses.get(pid), []


def answer(init: Init, channel: socket.socket) -> bool:
    message, received, _, _ = socket.recv_fds(channel, MAX_MESSAGE, 3)
    if not message:
        return False
    for fd in received:
        os.set_inheritable(fd, False)
    request = json.loads(message)
    reply: dict[str, object]
    try:
        value, sent = getattr(init, request.pop("call"))(received, **request)
        reply = {"value": value}
    except OSError as error:
        reply, sent = {"error": [error.errno, error.strerror, error.filename]}, []
    socket.send_fds(channel, [json.dumps(reply).encode()], sent)
    for fd in received + sent:
        os.close(fd)
    return True


def main() -> None:
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 16), most))
    wake_read, wake_write = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake_write, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    init = Init()
    with contextlib.suppress(ConnectionError):
        while True:
            ready, _, _ = select.select([channel.fileno(), wake_read], [], [])
            if wake_read in ready:
                os.read(wake_read, 4096)
                init.reap()
            if channel.fileno() in ready and not answer(init, channel):
                break


if __name__ == "__main__":
    main()
