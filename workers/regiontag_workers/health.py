"""Health checks. Each returns what it found, or raises a `RegiontagError` that says what is wrong."""

import contextlib
import http.client
import secrets
import socket
import time
from collections.abc import Iterator
from typing import Any

from regiontag_core import sources
from regiontag_core.build import BUILD
from regiontag_core.errors import RegiontagError
from regiontag_core.store.folder import SCRATCH
from regiontag_core.store.opening import NoCollection, OlderFormat, open_store
from regiontag_workers.access import Access
from regiontag_workers.broker import Broker

#: A server that listens on every address is asked on loopback.
_ASKED_AT = {"0.0.0.0": "127.0.0.1", "::": "::1"}
#: Within the 25 s that the deployments give a check.
_ANSWER_SECONDS = 20


def check_cluster(broker_url: str, collection: str | None) -> Iterator[str]:
    broker = Broker(broker_url)
    workers = broker.workers()
    yield f"The broker {broker.name} answers."
    exists = False
    if collection:
        with contextlib.suppress(NoCollection, OlderFormat):  # The first command creates or upgrades it.
            exists = bool(open_store(sources.absolute(collection)))
        yield f"The store of {collection} answers."
    yield "A coordinator is live." if broker.has_coordinator() else "No coordinator: detached jobs will wait."
    able, problems = _examine(broker, workers, collection, exists)
    yield from (f"Worker {name} is live, with concurrency {workers[name]['slots']}." for name in able)
    notices = broker.worker_notices(broker.workers())
    if problems or not able:
        raise RegiontagError("; ".join(problems + notices))
    yield from notices


def check_worker(broker_url: str, collection: str | None = None) -> str:
    broker, host = Broker(broker_url), socket.gethostname()
    here = {name: worker for name, worker in broker.workers().items() if name.endswith(f"@{host}")}
    able, problems = _examine(broker, here, collection, False)
    if problems or not able:
        raise RegiontagError("; ".join(problems) or f"no worker on {host} is connected to {broker.name}")
    return f"Worker {able[0]} is live."


def answer_questions(broker: Broker, name: str, access: Access, own_collection: str | None) -> None:
    """A worker's side of the checks. Only it can try the store with its own network, keys and mounts."""
    for ticket, asked in broker.questions(name):
        answer: dict[str, Any] = {"name": name, "problem": None, "absent": False}
        try:
            if collection := asked or own_collection:
                store, key = (
                    open_store(access.collection(collection))[0],
                    f"{SCRATCH}/{secrets.token_hex(12)}",
                )
                store.put(key, b"health")
                store.delete([key])
        except (NoCollection, OlderFormat):
            answer["absent"] = True
        except (RegiontagError, OSError) as error:
            answer["problem"] = str(error)
        broker.reply(ticket, answer)


def _examine(
    broker: Broker, workers: dict[str, dict[str, Any]], collection: str | None, exists: bool
) -> tuple[list[str], list[str]]:
    """This build's workers that can use the collection, or else their own, and why the others cannot."""
    names = [name for name, worker in workers.items() if worker["build"] == BUILD]
    asked = {name for name in names if collection or workers[name].get("has_collection")}
    sender, deadline = secrets.token_hex(8), time.monotonic() + _ANSWER_SECONDS
    for number, name in enumerate(asked):
        broker.ask_worker(name, f"{sender}.{number}", collection and sources.absolute(collection))
    answers: dict[str, dict[str, Any]] = {}
    # One that was killed a moment ago is still listed, and drops out in seconds.
    while (silent := (asked - answers.keys()) & broker.workers().keys()) and time.monotonic() < deadline:
        answers |= {answer["name"]: answer for _, answer in broker.replies(sender, 1)}
    problems = dict.fromkeys(silent, "did not say in time whether it reaches the store")
    for name, answer in answers.items():
        if answer["problem"]:
            problems[name] = f"cannot use the store: {answer['problem']}"
        elif exists and answer["absent"]:
            problems[name] = f"finds no collection in {collection}, so it sees another store"
    able = [name for name in names if name not in problems and (name in answers or name not in asked)]
    return able, [f"worker {name} {problem}" for name, problem in sorted(problems.items())]


def check_page(host: str, port: int, path: str) -> str:
    host = _ASKED_AT.get(host, host)
    page = f"{path} on {host}:{port}"
    try:
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=20)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            response.read()
    except (OSError, http.client.HTTPException) as error:
        raise RegiontagError(f"{page} does not answer: {error}") from None
    if response.status != http.HTTPStatus.OK:
        raise RegiontagError(f"{page} answers with status {response.status}")
    return f"{page} answers."
