"""Redis and MinIO from conda-forge, as plain processes. `python -m deploy.services` installs them."""

import asyncio
import contextlib
import os
import secrets
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any

import filelock
import redis

PREFIX = Path(__file__).parents[1] / ".services"
PACKAGES = ["redis-server==8.8.0", "minio-server==2025.01.20.14.49.07"]


def install(packages: list[str] = PACKAGES, prefix: Path = PREFIX / "servers") -> Path:
    """Returns the folder of the programs."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{prefix}.lock"):
        stamp = prefix / "installed.txt"
        if not stamp.exists() or stamp.read_text().split() != packages:
            asyncio.run(_install(packages, prefix))
            stamp.write_text("\n".join(packages))
    return prefix / "bin"


async def _install(packages: list[str], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def free_port(host: str = "127.0.0.1") -> int:
    with socket.socket() as probe:
        probe.bind((host, 0))
        return probe.getsockname()[1]


class Service:
    """A server that can be killed and started again on the same port."""

    def __init__(
        self, folder: Path, host: str = "127.0.0.1", port: int | None = None, secret: str | None = None
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.host, self.port = folder, host, port or free_port(host)
        self.secret = secret or secrets.token_hex(16)
        self.process: subprocess.Popen[bytes] | None = None

    def command(self) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment. The secret is in no argument, where other users could see it."""
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError

    def start(self, **popen_options: Any) -> None:
        arguments, environment = self.command()
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                arguments, env=os.environ | environment, stdout=output, stderr=output, **popen_options
            )
        deadline = time.monotonic() + 60
        while not self.answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"the service in {self.folder} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self, patience: float = 30) -> None:
        """Asks it to finish, and kills it after `patience` seconds."""
        if self.process:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()


class Redis(Service):
    #: Without persistence, a restart empties it.
    settings: tuple[str, ...] = ('save ""', "appendonly no", "maxmemory-policy noeviction")

    @property
    def environment(self) -> dict[str, str]:
        return {"REGIONTAG_BROKER": f"redis://:{self.secret}@{self.host}:{self.port}/0"}

    def command(self) -> tuple[list[str], dict[str, str]]:
        config = self.folder / "redis.conf"
        config.touch(mode=0o600)
        own = (f"bind {self.host}", f"port {self.port}", f"requirepass {self.secret}", f'dir "{self.folder}"')
        config.write_text("\n".join((*own, *self.settings, "")))
        return [str(install() / "redis-server"), str(config)], {}

    def answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.environment["REGIONTAG_BROKER"], retry=None) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False


class Minio(Service):
    user = "regiontag"
    settings: tuple[tuple[str, str], ...] = (("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"))

    @property
    def environment(self) -> dict[str, str]:
        endpoint = f"http://{self.host}:{self.port}"
        return {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": self.secret,
        }

    def command(self) -> tuple[list[str], dict[str, str]]:
        arguments = [str(install() / "minio"), "server", str(self.folder / "data"), "--quiet"]
        arguments += ["--address", f"{self.host}:{self.port}", "--certs-dir", str(self.folder / "certs")]
        return arguments, {
            "MINIO_ROOT_USER": self.user,
            "MINIO_ROOT_PASSWORD": self.secret,
            **dict(self.settings),
        }

    def answers(self) -> bool:
        try:
            with urllib.request.urlopen(
                f"{self.environment['AWS_ENDPOINT_URL']}/minio/health/cluster", timeout=2
            ):
                return True
        except OSError:
            return False


if __name__ == "__main__":
    install()
