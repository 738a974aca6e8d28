import contextlib
import signal
import stat
import subprocess
import sys

import psutil
import redis

from deploy.settings_file import read_settings
from regiontag_core.store.opening import open_store
from tests.deploy.containers import PROJECT, fetch, wait_for
from tests.support import clean_environment, run


@contextlib.contextmanager
def cluster(folder, stop_signal):
    """Yields the running cluster's processes, and checks that the signal leaves none."""
    output = folder.with_suffix(".out")
    with output.open("w") as file:
        process = subprocess.Popen(
            command(folder),
            cwd=PROJECT,
            env=clean_environment(REGIONTAG_CONCURRENCY="1"),
            stdout=file,
            stderr=file,
        )
    try:
        wait_for(lambda: "Ctrl-C" in output.read_text() or process.poll() is not None, "the cluster")
        assert process.poll() is None, output.read_text()
        yield psutil.Process(process.pid)
        children = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.send_signal(stop_signal)
        process.wait(90)
    assert process.returncode == 0 and "Traceback" not in output.read_text()
    wait_for(lambda: not any(map(is_alive, children)), "its processes to end")


def command(folder):
    return [sys.executable, "-m", "deploy.cluster", "--folder", folder]


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_the_cluster_starts_heals_stops_and_keeps_its_data(tmp_path, monkeypatch):
    folder = tmp_path / "cluster"
    with cluster(folder, signal.SIGINT) as supervisor:
        client = read_settings(folder / "client.env")
        assert stat.S_IMODE((folder / "client.env").stat().st_mode) == 0o600
        assert "concurrency 1" in run("health", cwd=tmp_path, env=client).stdout
        assert "Flower" in fetch(client["REGIONTAG_FLOWER_PORT"], "/")
        for name, value in client.items():
            monkeypatch.setenv(name, value)
        open_store(client["REGIONTAG_COLLECTION"], create=True)[0].put("lists/kept", b"before")

        children = supervisor.children(recursive=True)
        listening = [
            each for child in children for each in child.net_connections() if each.status == "LISTEN"
        ]
        assert len(listening) >= 4 and {each.laddr.ip for each in listening} <= {"127.0.0.1", "::1"}
        shown = f"{[child.cmdline() for child in children]} {folder.with_suffix('.out').read_text()}"
        state = read_settings(folder / "state.env")
        assert state["REDIS_PASSWORD"] not in shown and state["MINIO_ROOT_PASSWORD"] not in shown
        knowing = [child for child in children if state["MINIO_ROOT_PASSWORD"] in str(child.environ())]
        assert [child.name() for child in knowing] == ["minio"]

        second = subprocess.run(command(folder), cwd=PROJECT, capture_output=True, text=True)
        assert second.returncode == 1 and "already running" in second.stderr

        with redis.Redis.from_url(client["REGIONTAG_BROKER"]) as broker:
            broker.set("left here", "before")
        next(child for child in children if child.name() == "redis-server").kill()
        wait_for(lambda: (folder / "processes").read_text().count("redis") == 2, "Redis to be started again")

    with cluster(folder, signal.SIGTERM):
        client = read_settings(folder / "client.env")
        with redis.Redis.from_url(client["REGIONTAG_BROKER"]) as broker:
            assert broker.get("left here") == b"before"
        monkeypatch.setenv("AWS_ENDPOINT_URL", client["AWS_ENDPOINT_URL"])
        assert open_store(client["REGIONTAG_COLLECTION"])[0].get("lists/kept") == b"before"
