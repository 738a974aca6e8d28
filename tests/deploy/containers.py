"""Runs the services of a resolved Compose file as processes, standing in for a container engine.

Only what an engine would isolate is rewritten: host names and ports, and the paths of volumes and secrets.
"""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
import yaml

from deploy import services
from deploy.settings_file import read_settings
from tests.support import clean_environment

PROJECT = Path(__file__).parents[2]
PORT_SETTINGS = {6379: "REDIS_PORT", 9000: "S3_PORT", 9464: "METRICS_PORT", 5555: "FLOWER_PORT"}


def tool(name):
    folder = services.install(["docker-compose==5.5.1", "kustomize==5.8.1"], services.PREFIX / "deploy-tools")
    return str(folder / name)


def require(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the {program} command")


def wait_for(condition, what):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.3)
    return found


def fetch(port, path, login=None, data=None):
    headers = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        return response.read().decode()


def scrape(port):
    """Each sample's value by its name and labels, as Prometheus writes them."""
    lines = [line.rpartition(" ") for line in fetch(port, "/metrics").splitlines() if line[0] != "#"]
    return {name: float(value) for name, _, value in lines}


class Checkout:
    """A copy of the deployment files, so that a developer's own passwords are never touched."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(PROJECT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns(".env"))
        shutil.copy(PROJECT / "docker-compose.yml", folder)

    def run(self, *command, **environment):
        environment |= {"PATH": os.environ["PATH"], "HOME": str(self.folder)}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def make_secrets(self, *arguments):
        # -S hides every installed package.
        done = self.run(sys.executable, "-S", "-m", "deploy.make_secrets", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def use_free_ports(self):
        lines = [f"{name}={services.free_port()}\n" for name in PORT_SETTINGS.values()]
        (self.folder / ".env").write_text("".join(lines) + "REGIONTAG_CONCURRENCY=1\n")

    @property
    def settings(self):
        return read_settings(self.folder / ".env")

    @property
    def client(self):
        return read_settings(self.folder / ".secrets" / "client.env")

    @property
    def passwords(self):
        names = ("REDIS_PASSWORD", "MINIO_ROOT_PASSWORD", "MINIO_WORKER_PASSWORD", "REGIONTAG_FLOWER_LOGIN")
        return [self.settings[name].rpartition(":")[2] for name in names]

    def compose(self, *options, **environment):
        done = self.run(tool("docker-compose"), *options, "config", "--format", "json", **environment)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout.replace("$$", "$"))

    def kustomize(self):
        """The objects by kind and name."""
        done = self.run(tool("kustomize"), "build", "deploy/kubernetes")
        assert (done.returncode, done.stderr) == (0, "")
        return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout)}


class Containers:
    def __init__(self, config, folder):
        self._config, self._folder, self.processes = config, folder, {}
        self.ports = {
            port["target"]: int(port["published"])
            for service in config["services"].values()
            for port in service.get("ports", [])
        }

    def start(self, *names):
        for name in names:
            self._launch(name)
        for name in names:
            wait_for(lambda name=name: self._is_up(name), name)

    def run_once(self, name):
        """For a service that exits when it has done its work."""
        self._launch(name)
        assert self.processes[name].wait() == 0, self.log(name)
        del self.processes[name]

    def is_healthy(self, name):
        kind, *command = self._config["services"][name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self._spawn(name, command, subprocess.DEVNULL).wait() == 0

    def stop(self, name):
        """As the engine does, with SIGTERM to the first process. Returns its exit code."""
        self.processes[name].terminate()
        return self.processes[name].wait(60)

    def close(self):
        for process in self.processes.values():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def log(self, name):
        return (self._folder / name / "log").read_text()

    def _launch(self, name):
        service, root = self._config["services"][name], self._folder / name
        (root / "data").mkdir(parents=True, exist_ok=True)
        for secret in service.get("secrets", []):
            target = root / secret["target"].lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._config["secrets"][secret["source"]]["file"], target)
        entrypoint = image_entrypoint() if "build" in service else {"redis": [], "minio": ["minio"]}[name]
        with (root / "log").open("ab") as log:
            self.processes[name] = self._spawn(name, entrypoint + service["command"], log)

    def _is_up(self, name):
        assert self.processes[name].poll() is None, self.log(name)
        # A check costs a Python start, so none is made before the process has logged that it is there.
        said = {"worker": "ready", "coordinator": "started", "flower": "started"}.get(name, "")
        return said in self.log(name) and self.is_healthy(name)

    def _spawn(self, name, command, output):
        settings = self._config["services"][name]["environment"]
        environment = {key: self._translate(name, value) for key, value in settings.items()}
        path = os.pathsep.join(
            [str(Path(sys.executable).parent), str(services.install()), os.environ["PATH"]]
        )
        return subprocess.Popen(
            [self._translate(name, word) for word in command],
            env=clean_environment(**environment, PATH=path, no_proxy="*"),
            cwd=self._folder,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def _translate(self, name, text):
        text = re.sub(r"\b(redis|minio)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b\d{4}\b", lambda port: str(self.ports.get(int(port[0]), port[0])), text)
        return re.sub(
            r"/data\b|/certs\b|/etc/regiontag", lambda path: f"{self._folder / name}{path[0]}", text
        )


def image_entrypoint():
    return json.loads(re.search(r"^ENTRYPOINT (.*)", (PROJECT / "deploy/Dockerfile").read_text(), re.M)[1])
