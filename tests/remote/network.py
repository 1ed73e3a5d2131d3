"""A real sshd on loopback, and hosts behind it whose links can be cut or throttled.

Server and client have throwaway keys and configurations of their own, and every home is a scratch folder.
"""

import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from tests.ui.tmux import command, until

LOOPBACK = "127.0.0.1"


def installed(program):
    path = shutil.which(program, path=f"{os.environ.get('PATH', '')}:{os.defpath}:/usr/sbin")
    require(path, f"these tests need {program}: install openssh-server and openssh-client")
    return path


def require(condition, advice):
    """A machine with only Python and tmux skips these tests, and the summary says so. CI never does."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class Server(NamedTuple):
    folder: Path
    port: int


@contextmanager
def sshd(folder):
    for key in ("host", "user", "stranger"):
        subprocess.run([installed("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text("box " + (folder / "host.pub").read_text())
    # Each host's client names its folder in BOX. What is installed there is what the host has installed.
    script(folder / "bin" / "systemscape", 'exec "$BOX/systemscape" "$@"')
    if os.geteuid() == 0 and sys.platform == "linux":
        os.makedirs("/run/sshd", 0o755, exist_ok=True)  # a service manager's job, which a container has none of
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "sshd_config").write_text(f"""
        ListenAddress {LOOPBACK}:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        PidFile none
        StrictModes no
        UsePAM no
        PermitUserRC no
        PrintMotd no
        PrintLastLog no
        DisableForwarding yes
        KexAlgorithms curve25519-sha256
        AcceptEnv BOX
        SetEnv HOME={folder} PATH={folder}/bin:{os.defpath}
    """)
    log = folder / "log"
    process = subprocess.Popen([installed("sshd"), "-D", "-f", folder / "sshd_config", "-E", log], env={})
    try:
        until(lambda: process.poll() is not None or (log.exists() and "listening" in log.read_text()))
        assert process.poll() is None, f"sshd did not start: {log.read_text()}"
        yield Server(folder, port)
    finally:
        process.terminate()
        process.wait()


class Cable:
    """Carries connections to the server. `rate` is in bytes a second, from the server."""

    def __init__(self, port):
        self.rate = None
        self.carried = 0  # from the server
        self.plugged = True
        self._server = LOOPBACK, port
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self._peers = {}
        self._far = set()
        self._closing = False
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def close(self):
        self._closing = True
        self._thread.join()
        for end in (self._listener, *self._peers):
            end.close()

    def _carry(self):
        free_at = 0
        while not self._closing:
            ends = [end for end in self._peers if end not in self._far or time.monotonic() >= free_at]
            for end in select.select([self._listener, *ends], [], [], 0.01)[0]:
                if end is self._listener:
                    near, far = end.accept()[0], socket.create_connection(self._server)
                    for new in (near, far):
                        new.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._peers |= {near: far, far: near}
                    self._far.add(far)
                elif self.plugged and end in self._peers:
                    size = self._forward(end)
                    if end in self._far:
                        self.carried += size
                        free_at = time.monotonic() + size / self.rate if self.rate else 0
            while self._peers and not self.plugged:
                self._hang_up(next(iter(self._peers)))

    def _forward(self, end):
        with suppress(OSError):
            if data := end.recv(512 if self.rate else 1 << 16):
                self._peers[end].sendall(data)
                return len(data)
        self._hang_up(end)
        return 0

    def _hang_up(self, end):
        for side in (end, self._peers[end]):
            del self._peers[side]
            side.close()


class Box:
    """A host: a home, systemscape installed to read it, and a cable."""

    def __init__(self, folder, port):
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.cable = Cable(port)
        self.program = folder / "systemscape"
        self.install(*command("--home", self.home))

    def install(self, *words):
        kept = f'HOME={shlex.quote(str(self.home))} TERM="$TERM" SSH_TTY="$SSH_TTY" SSH_CONNECTION="$SSH_CONNECTION"'
        script(self.program, f'exec env -i {kept} LANG=C.UTF-8 {shlex.join(map(str, words))} "$@"')

    def processes(self):
        """Those of systemscape that read this home."""
        return [each for each in psutil.process_iter(["cmdline"]) if str(self.home) in (each.info["cmdline"] or ())]


class Network:
    """`environ` is that of a user on the near side, whose `ssh` knows the hosts that have been added and no others."""

    def __init__(self, server, folder):
        self.home = folder / "near"
        self.home.mkdir()
        self.environ = {"HOME": str(self.home), "PATH": f"{folder}/bin:{os.defpath}", "LANG": "C.UTF-8"}
        self._server, self._folder, self._boxes = server, folder, []
        self._config = folder / "ssh_config"
        self._config.write_text(f"""Host *
            HostName {LOOPBACK}
            Port {server.port}
            HostKeyAlias box
            UserKnownHostsFile {server.folder}/known_hosts
            GlobalKnownHostsFile none
            IdentitiesOnly yes
            IdentityAgent none
            IdentityFile {server.folder}/stranger
        """)
        self.ssh = script(folder / "bin" / "ssh", f'exec {installed("ssh")} -F {self._config} "$@"')
        self._refuser = socket.socket()
        self._refuser.bind((LOOPBACK, 0))
        self._configure("down", f"Port {self._refuser.getsockname()[1]}")

    def add(self, name):
        """Any other name but "down" reaches the server with a key that it refuses, so it asks for a password."""
        box = Box(self._folder / name, self._server.port)
        self._boxes.append(box)
        key = f"IdentityFile {self._server.folder}/user"
        self._configure(name, f"Port {box.cable.port}", f"SetEnv BOX={box.program.parent}", key)
        return box

    def run(self, *arguments):
        """systemscape on the near side, to its end."""
        line = command(*arguments, "--home", self.home)
        return subprocess.run(line, env=self.environ, capture_output=True, text=True, timeout=60)

    def close(self):
        self._refuser.close()
        for box in self._boxes:
            box.cable.close()

    def _configure(self, name, *settings):
        self._config.write_text("\n".join([f"Host {name}", *settings, self._config.read_text()]))
