"""The commands, settings and health checks of docker-compose.yml, through whole jobs."""

import contextlib
import json
import re
from urllib.error import HTTPError
from urllib.parse import quote

import psutil
import pytest
import redis
from kombu.exceptions import OperationalError

from deploy.certificates import make_certificates
from deploy.services import free_port
from regiontag_core.errors import Outage, RegiontagError
from regiontag_core.store.opening import open_store
from regiontag_workers.broker import Broker
from regiontag_workers.celery_config import make_app
from tests.deploy.containers import Containers, fetch, require, scrape, wait_for
from tests.support import records, run

ANNOTATE = ("annotate", ".", "--tags", "tags.csv", "--method", "texture-only")
ROLES = ("coordinator", "worker", "flower")


@contextlib.contextmanager
def servers(checkout, *secret_options):
    require("curl")
    checkout.use_free_ports()
    checkout.make_secrets(*secret_options)
    with contextlib.closing(Containers(checkout.compose(), checkout.folder / "containers")) as stack:
        stack.start("redis", "minio")
        stack.run_once("grant")
        yield stack


def assert_tagged_by_class(found):
    assert len(found) == 6
    assert sum(record["tags"][0]["tag"] in record["path"].rpartition("/")[2] for record in found) >= 5


def flower_pages(stack, login):
    """The tasks once the job's last has ended, and every page that an operator can open."""

    def get(path):
        return fetch(stack.ports[5555], path, login)

    wait_for(lambda: json.loads(get("/api/tasks?taskname=regiontag.reduce&state=SUCCESS")), "Flower's events")
    tasks = json.loads(get("/api/tasks"))
    (worker,) = {task["worker"] for task in tasks.values()}
    wait_for(
        lambda: "conf" in json.loads(get("/api/workers?refresh=1")).get(worker, {}), "the worker's settings"
    )
    paths = ["/", "/broker", "/tasks", "/metrics", "/api/workers", "/api/tasks", "/api/queues/length"]
    pages = {path: get(path) for path in (*paths, *(f"/task/{task}" for task in tasks))}
    return list(tasks.values()), pages | {"worker": get(f"/worker/{quote(worker)}")}


def test_a_detached_job_is_run_and_can_be_monitored(checkout, library, monkeypatch):
    (library / "broken.jpg").write_bytes((library / "tagged/bus-0.jpg").read_bytes()[:300])
    with servers(checkout) as stack:
        client, login = checkout.client, checkout.settings["REGIONTAG_FLOWER_LOGIN"]
        with redis.Redis.from_url(client["REGIONTAG_BROKER"], decode_responses=True) as broker:
            wanted = {"appendonly": "yes", "maxmemory-policy": "noeviction"}
            assert broker.config_get(*wanted) == wanted
        with pytest.raises(RegiontagError, match="refused the password"):
            Broker(f"redis://127.0.0.1:{stack.ports[6379]}").workers()
        for name, value in client.items():
            monkeypatch.setenv(name, value.replace("http:", "https:"))
        with pytest.raises(RegiontagError, match="does not use TLS"):
            open_store("s3://regiontag/main")
        stack.start("coordinator", "flower")
        job = run(*ANNOTATE, "--detach", cwd=library, env=client).stdout.strip()

        # With no worker yet, the job stands still in its first stage.
        labels = f'{{collection="s3://regiontag/main",job="{job}",stage="extract"}}'
        wait_for(lambda: f"regiontag_job_stage_total{labels}" in scrape(stack.ports[9464]), "progress")
        during = scrape(stack.ports[9464])
        assert (
            during[f"regiontag_job_stage_done{labels}"],
            during[f"regiontag_job_stage_total{labels}"],
        ) == (0, 16)
        assert during['regiontag_queue_depth{queue="batch"}'] == 2
        assert (during["regiontag_unfinished_jobs"], during["regiontag_workers"]) == (1, 0)
        assert not stack.is_healthy("worker")

        stack.start("worker")
        wait_for(lambda: scrape(stack.ports[9464])["regiontag_unfinished_jobs"] == 0, "the job")
        after = scrape(stack.ports[9464])
        assert (after["regiontag_worker_processes"], after['regiontag_queue_depth{queue="batch"}']) == (1, 0)
        found = records("results", job, cwd=library, env=client)
        assert_tagged_by_class([record for record in found if "broken" not in record["path"]])

        tasks, pages = flower_pages(stack, login)
        assert {"regiontag.extract", "regiontag.match", "regiontag.reduce"} <= {
            task["name"] for task in tasks
        }
        assert all(job in task["args"] for task in tasks)
        assert ["damaged" in task["exception"] for task in tasks if task["state"] == "FAILURE"] == [True]
        assert "broker_url" in pages["worker"] and "regiontag-batch-" in pages["/broker"]
        for path, who, data, status in (
            ("/tasks", None, None, 401),
            ("/tasks", "operator:wrong", None, 401),
            (f"/api/worker/shutdown/{quote(tasks[0]['worker'])}", login, b"", 403),
        ):
            with pytest.raises(HTTPError) as refusal:
                fetch(stack.ports[5555], path, who, data)
            assert refusal.value.code == status

        first = [psutil.Process(process.pid) for process in stack.processes.values()]
        arguments = [process.cmdline() for parent in first for process in (parent, *parent.children(True))]
        assert [stack.stop(name) for name in ROLES] == [0, 0, 0]
        logs = {name: stack.log(name) for name in stack.processes}
        messages = [path.read_bytes() for path in (checkout.folder / "containers/redis/data").rglob("*.aof")]
        assert job in str(messages)
        for password in checkout.passwords:
            assert all(password not in str(place) for place in (pages, arguments, logs, messages))

    entries = {name: [json.loads(line) for line in logs[name].splitlines()] for name in ROLES}
    assert all({"time", "level", "message"} <= set(entry) for name in ROLES for entry in entries[name])
    assert ("job finished", job) in {(entry["message"], entry.get("job")) for entry in entries["coordinator"]}
    assert sum(entry["pictures"] for entry in entries["worker"] if entry.get("task") == "extract") == 16


def test_a_job_runs_over_tls_and_only_with_a_trusted_certificate(checkout, library, tmp_path, monkeypatch):
    require("openssl")
    make_certificates(tmp_path, "127.0.0.1")
    stranger = str(tmp_path / "ca.crt")
    with servers(checkout, "--address", "127.0.0.1") as stack:
        client = checkout.client
        assert client["REGIONTAG_BROKER"].startswith("rediss:") and client["AWS_ENDPOINT_URL"].startswith(
            "https:"
        )
        stack.start(*ROLES)
        assert_tagged_by_class(records(*ANNOTATE, cwd=library, env=client))
        _, pages = flower_pages(stack, checkout.settings["REGIONTAG_FLOWER_LOGIN"])
        assert "regiontag-batch-" in pages["/broker"]
        assert not any(password in str(pages) for password in checkout.passwords)

        for changed, complaint in (
            ({"AWS_CA_BUNDLE": stranger}, "certificate is not trusted"),
            ({"AWS_CA_BUNDLE": ""}, "certificate is not trusted"),
            ({"AWS_CA_BUNDLE": str(tmp_path / "absent.crt")}, "AWS_CA_BUNDLE must name a file"),
            ({"AWS_ENDPOINT_URL": f"http://127.0.0.1:{stack.ports[9000]}"}, "needs https://"),
        ):
            for name, value in (client | changed).items():
                monkeypatch.setenv(name, value)
            with pytest.raises(RegiontagError, match=complaint) as error:
                open_store("s3://regiontag/main")
            assert not isinstance(error.value, Outage)

        untrusting = re.sub(r"(?<=ssl_ca_certs=).*", stranger, client["REGIONTAG_BROKER"])
        settings = client | {"REGIONTAG_BROKER": untrusting, "REGIONTAG_FLOWER_PORT": str(free_port())}
        for command in ("worker", "flower"):
            said = run(command, cwd=tmp_path, env=settings, code=1).stderr
            assert "is not trusted" in " ".join(said.split()) and checkout.passwords[0] not in said

        # Celery makes connections of its own, which must check as well.
        with (
            make_app(untrusting).connection() as connection,
            pytest.raises(OperationalError, match="VERIFY_FAILED"),
        ):
            connection.ensure_connection(max_retries=0)

        # The right authority, but a certificate for another address.
        assert [stack.stop(name) for name in (*ROLES, "redis")] == [0, 0, 0, 0]
        make_certificates(checkout.folder / ".secrets", "127.0.0.2")
        stack.start("redis")
        with pytest.raises(RegiontagError, match="is not trusted"):
            Broker(client["REGIONTAG_BROKER"]).workers()
        with (
            make_app(client["REGIONTAG_BROKER"]).connection() as connection,
            pytest.raises(OperationalError, match="mismatch"),
        ):
            connection.ensure_connection(max_retries=0)
