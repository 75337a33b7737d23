"""A PostgreSQL cluster and a small disk that belong to one drill, so that it may break them."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

# PostgreSQL refuses to run as root.
_DATABASE_USER = "postgres" if os.geteuid() == 0 else None


def _program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return found or pytest.skip(f"This drill needs PostgreSQL's {name}.")


class Cluster:
    def __init__(self, folder):
        self._data = folder / "postgres"
        self._data.mkdir()
        if _DATABASE_USER:
            shutil.chown(self._data, _DATABASE_USER)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.url = f"postgres://memadmin@127.0.0.1:{self._port}/postgres"
        self._run(
            "initdb", "--username=memadmin", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )

    def _run(self, name, *args, check=True):
        command = [_program(name), "--pgdata", self._data, *args]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(command, user=_DATABASE_USER, cwd="/", check=check, timeout=300, **quiet)

    def start(self):
        options = f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "--options", options, "--wait", "--timeout=240", "start")

    def stop(self, mode, check=True):
        self._run("pg_ctl", "--mode", mode, "--wait", "--timeout=240", "stop", check=check)


@contextmanager
def cluster_in(folder):
    cluster = Cluster(folder)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop("immediate", check=False)


@contextmanager
def open_folder():
    """Not under pytest's own, which the database's user could not enter."""
    with tempfile.TemporaryDirectory(prefix="memadmin-drill-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@contextmanager
def small_disk(mib):
    with open_folder() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={mib}m,mode=755", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("This drill mounts a small tmpfs, which needs root.")
        try:
            yield folder
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    assert disk.is_mount(), "Only the drill's own disk may be filled."
    filler = disk / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        for _ in range(shutil.disk_usage(disk).total // 65536):
            file.write(bytes(65536))
    try:
        yield
    finally:
        filler.unlink()
