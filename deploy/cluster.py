"""Runs Redis, MinIO, a coordinator, a worker and Flower as local processes, until Ctrl-C."""

import argparse
import contextlib
import fcntl
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TextIO

from deploy.make_secrets import WORKER_USER
from deploy.services import Minio, Redis, Service, free_port, install
from deploy.settings_file import loading_command, read_settings, write_settings
from regiontag_core.errors import RegiontagError
from regiontag_workers.health import check_page, check_worker

_LOOPBACK = "127.0.0.1"
_PASSWORDS = ("REDIS_PASSWORD", "MINIO_ROOT_PASSWORD", "MINIO_WORKER_PASSWORD")
_PORTS = ("REDIS_PORT", "S3_PORT", "REGIONTAG_METRICS_PORT", "REGIONTAG_FLOWER_PORT")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
#: Unfinished tasks are sent again at the next start, so there is no need to wait for long ones.
_PATIENCE_SECONDS = 10


class _AppendOnlyRedis(Redis):
    settings = ('save ""', "appendonly yes", "maxmemory-policy noeviction")


class _Role(Service):
    """A long-running regiontag command, whose folder is named after it."""

    def __init__(self, folder: Path, environment: Mapping[str, str], check: Callable[[], str]) -> None:
        super().__init__(folder)
        self._environment, self._check = dict(environment), check

    def command(self) -> tuple[list[str], dict[str, str]]:
        return [sys.executable, "-m", "regiontag", self.folder.name], self._environment

    def answers(self) -> bool:
        with contextlib.suppress(RegiontagError):
            return bool(self._check())
        return False


def run_cluster(folder: Path, host: str) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(folder / "processes") as lock, contextlib.ExitStack() as running:
        install()
        state = _state(folder / "state.env", host)
        services = _services(folder, host, state)
        for service in services:
            running.callback(_stop, service)
            _start(service, lock)
            if isinstance(service, Minio):
                _grant(read_settings(folder / "client.env"), state["MINIO_WORKER_PASSWORD"])
        print(
            f"The cluster is running, with its data and logs in {folder}. In another terminal:\n\n"
            f"  {loading_command(folder / 'client.env')}\n"
            "  regiontag annotate PHOTOS\n\n"
            f"Flower:  http://{_LOOPBACK}:{state['REGIONTAG_FLOWER_PORT']}\n"
            f"Metrics: http://{_LOOPBACK}:{state['REGIONTAG_METRICS_PORT']}/metrics\n"
            "Ctrl-C stops it.",
            flush=True,
        )
        while True:
            time.sleep(1)
            for service in services:
                if service.process and (code := service.process.poll()) is not None:
                    print(f"{service.folder.name} ended with code {code}; starting it again.", flush=True)
                    _stop(service)
                    _start(service, lock)


def _state(path: Path, host: str) -> dict[str, str]:
    """The passwords and ports of the last run. A port that something else has taken is replaced."""
    state = {name: secrets.token_hex(20) for name in _PASSWORDS}
    state |= read_settings(path)
    for name, address in zip(_PORTS, (host, host, _LOOPBACK, _LOOPBACK), strict=True):
        try:
            socket.create_server((address, int(state[name]))).close()
        except (KeyError, OSError):
            state[name] = str(free_port(address))
    write_settings(path, state)
    return state


def _services(folder: Path, host: str, state: Mapping[str, str]) -> list[Service]:
    """In the order of starting. Also writes the settings that a user of the cluster needs."""
    redis_port, s3_port, metrics_port, flower_port = (int(state[name]) for name in _PORTS)
    redis = _AppendOnlyRedis(folder / "redis", host, redis_port, state["REDIS_PASSWORD"])
    minio = Minio(folder / "minio", host, s3_port, state["MINIO_ROOT_PASSWORD"])
    client = redis.environment | minio.environment | {"REGIONTAG_COLLECTION": "s3://regiontag/main"}
    client |= {name: state[name] for name in _PORTS if name.startswith("REGIONTAG")}
    write_settings(folder / "client.env", client | {"REGIONTAG_WORKER_USER": WORKER_USER})
    own = client | {"REGIONTAG_METRICS_HOST": _LOOPBACK, "REGIONTAG_FLOWER_HOST": _LOOPBACK}
    own |= {"AWS_ACCESS_KEY_ID": WORKER_USER, "AWS_SECRET_ACCESS_KEY": state["MINIO_WORKER_PASSWORD"]}
    checks = {
        "coordinator": lambda: check_page(_LOOPBACK, metrics_port, "/metrics"),
        "flower": lambda: check_page(_LOOPBACK, flower_port, "/healthcheck"),
        "worker": lambda: check_worker(client["REGIONTAG_BROKER"]),
    }
    return [redis, minio, *(_Role(folder / role, own, check) for role, check in checks.items())]


def _grant(client: Mapping[str, str], password: str) -> None:
    """Makes the MinIO user of the worker and the coordinator."""
    environment = {**os.environ, **client, "REGIONTAG_WORKER_PASSWORD": password}
    command = [sys.executable, "-m", "regiontag", "grant"]
    if (done := subprocess.run(command, env=environment, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"the workers' user could not be made:\n{done.stderr}")


def _locked(path: Path) -> TextIO:
    """The services inherit the lock, so their data is safe from a second start even after a kill -9."""
    lock = path.open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"A cluster is already running in {path.parent}. Its processes:\n{path.read_text()}")
    lock.truncate(0)
    print(os.getpid(), "deploy.cluster", file=lock, flush=True)
    return lock


def _start(service: Service, lock: TextIO) -> None:
    # In a session of its own, it does not get the terminal's Ctrl-C, and can be stopped in order.
    service.start(start_new_session=True, pass_fds=[lock.fileno()])
    assert service.process is not None
    print(service.process.pid, service.folder.name, file=lock, flush=True)


def _stop(service: Service) -> None:
    service.stop(_PATIENCE_SECONDS)
    if service.process:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(service.process.pid, signal.SIGKILL)  # A killed worker leaves its children.


def _interrupt_once(*_: object) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.cluster", description=__doc__)
    default = Path(__file__).parents[1] / ".cluster"
    parser.add_argument("--folder", type=Path, default=default, help="for data, logs and passwords")
    parser.add_argument("--host", default=_LOOPBACK, help="address of Redis and MinIO, which use no TLS")
    arguments = parser.parse_args()
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt_once)
    try:
        run_cluster(arguments.folder.resolve(), arguments.host)
    except KeyboardInterrupt:
        print("Stopped. The next start finds the same data.")
    except (RuntimeError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
