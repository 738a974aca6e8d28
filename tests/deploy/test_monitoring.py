import contextlib
import math
import socket

import pytest

from deploy.services import Redis, free_port
from regiontag.actions.opening import open_collection
from regiontag_core.errors import RegiontagError
from regiontag_orchestrator.cluster import ClusterExecutor
from regiontag_orchestrator.coordinator import Coordinator
from regiontag_orchestrator.metrics import serve_metrics
from regiontag_workers.broker import Broker
from regiontag_workers.health import check_cluster, check_page, check_worker
from regiontag_workers.monitor import run_flower
from tests.deploy.containers import scrape
from tests.support import run


@pytest.fixture
def server(tmp_path):
    started = Redis(tmp_path / "redis")
    started.start()
    yield started
    started.kill()


@pytest.fixture
def url(server):
    return server.environment["REGIONTAG_BROKER"]


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize(
    ("login", "complaint"),
    [
        (None, "needs REGIONTAG_FLOWER_LOGIN"),
        ("user", "must be user:password"),
        ("user:", "must be user:password"),
    ],
)
def test_flower_is_not_opened_to_others_without_a_login(url, taken_port, login, complaint):
    with pytest.raises(RegiontagError, match=complaint):
        run_flower(url, "0.0.0.0", taken_port, login)


def test_a_taken_port_is_a_clear_error(url, taken_port, tmp_path):
    said = run("flower", "--port", taken_port, cwd=tmp_path, env={"REGIONTAG_BROKER": url}, code=1).stderr
    assert f"cannot serve Flower on 127.0.0.1:{taken_port}" in said
    with pytest.raises(RegiontagError, match="cannot serve metrics"):
        serve_metrics(Coordinator([], open_collection, url, None), "127.0.0.1", taken_port)


def test_an_outage_is_not_reported_as_an_empty_queue(server, url):
    serve_metrics(Coordinator([], open_collection, url, None), "127.0.0.1", port := free_port())
    before = scrape(port)
    assert (before["regiontag_broker_up"], before['regiontag_queue_depth{queue="search"}']) == (1, 0)
    server.kill()
    after = scrape(port)
    assert after["regiontag_broker_up"] == 0 and "regiontag_queue_depth" not in str(after)
    assert after["regiontag_unfinished_jobs"] == 0


def test_health_needs_a_worker_and_for_a_host_its_own(url):
    with pytest.raises(RegiontagError, match="no live worker"):
        list(check_cluster(url, None))
    Broker(url).announce_worker("regiontag-1@elsewhere", 4)
    assert "regiontag-1@elsewhere is live, with concurrency 4" in list(check_cluster(url, None))[-1]
    with pytest.raises(RegiontagError, match="no worker on"):
        check_worker(url)


def test_a_server_that_is_gone_is_unhealthy():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(RegiontagError, match="does not answer"):
            check_page("127.0.0.1", not_listening.getsockname()[1], "/metrics")


def test_the_autoscaler_doubles_the_workers_of_a_busy_job(checkout, url):
    checkout.make_secrets()
    found = checkout.kustomize()
    (container,) = found["Deployment", "worker"]["spec"]["template"]["spec"]["containers"]
    processes = next(
        int(each["value"]) for each in container["env"] if each["name"] == "REGIONTAG_CONCURRENCY"
    )
    triggers = [trigger["metadata"] for trigger in found["ScaledObject", "worker"]["spec"]["triggers"]]
    serve_metrics(Coordinator([], open_collection, url, None), "127.0.0.1", port := free_port())
    assert {trigger["valueLocation"] for trigger in triggers} == {
        name for name in scrape(port) if name.startswith("regiontag_queue_depth")
    }
    broker, pods = Broker(url), [1]
    for _ in range(3):
        for pod in range(pods[-1]):
            broker.announce_worker(f"regiontag@pod-{pod}", processes)
        with contextlib.closing(ClusterExecutor(broker, "collection", "job", "batch")) as executor:
            queued = executor.window - pods[-1] * processes
        # The rule of Kubernetes for an AverageValue target.
        pods.append(max(math.ceil(queued / float(trigger["targetValue"])) for trigger in triggers))
    assert pods == [1, 2, 4, 8]
