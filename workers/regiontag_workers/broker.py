"""What Redis holds beside Celery's queues. All of it can be lost without losing work."""

import contextlib
import json
import re
import secrets
import ssl
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import MaxClientsReachedError
from redis.retry import Retry

from regiontag_core import settings
from regiontag_core.build import BUILD
from regiontag_core.errors import Outage, RegiontagError
from regiontag_core.ids import digest

#: Named after the build, so that no other build is ever handed a task.
QUEUES = {name: f"regiontag-{name}-{BUILD}" for name in ("search", "batch")}

PRESENCE_SECONDS = 10
_REPLY_SECONDS = 3600
_WORKERS = "regiontag:workers"
_COLLECTIONS = "regiontag:collections"
_COORDINATOR = f"regiontag:coordinator:{BUILD}"
#: Error replies that end by themselves or by an operator's hand: no memory or disk, a script, a failover.
_PASSING = {"OOM", "MISCONF", "BUSY", "READONLY", "MASTERDOWN", "NOREPLICAS", "TRYAGAIN"}


def without_password(url: str) -> str:
    return re.sub(r"(?<=://).*@", "", url).partition("?")[0]


class Broker:
    def __init__(self, url: str) -> None:
        self.url, self.name = url, without_password(url)
        self._holder = secrets.token_hex(8)
        settings.check_broker(url)
        try:
            self.redis: Any = redis.Redis.from_url(
                url,
                socket_timeout=5,
                socket_connect_timeout=3,
                retry=Retry(NoBackoff(), 1),
                decode_responses=True,
            )
            pool = self.redis.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # Checks the options, and does not connect.
        except (ValueError, TypeError, redis.RedisError):
            raise RegiontagError(f"{settings.BROKER} has an unknown or bad option after its ?") from None
        # redis-py reads it only as it connects, where a bad file would look like an outage.
        for authorities in parse_qs(urlsplit(url).query).get("ssl_ca_certs", ()):
            try:
                ssl.create_default_context(cafile=authorities)
            except OSError as error:
                raise RegiontagError(
                    f"ssl_ca_certs={authorities} in {settings.BROKER} cannot be used: {error}"
                ) from None

    @contextlib.contextmanager
    def translated(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise RegiontagError(
                f"the broker {self.name} refused the password; check REGIONTAG_BROKER"
            ) from None
        except (redis.ResponseError, redis.BusyLoadingError, MaxClientsReachedError) as error:
            # Redis repeats an unknown command's arguments, which may hold the password.
            reply = str(error).rpartition("caused error: ")[2].partition(", with args")[0]
            passes = error.status_code in _PASSING or isinstance(error, redis.ConnectionError)
            raise (Outage if passes else RegiontagError)(
                f"the broker {self.name} answered: {reply}"
            ) from None
        except redis.RedisError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise RegiontagError(
                    f"the certificate of {self.name} is not trusted; add ?ssl_ca_certs=FILE to the URL"
                ) from None
            raise Outage(f"the broker {self.name} cannot be reached ({type(error).__name__})") from error

    def announce_worker(self, name: str, slots: int, has_collection: bool = False) -> None:
        state = json.dumps({"build": BUILD, "slots": slots, "has_collection": has_collection})
        with self.translated(), self.redis.pipeline() as pipeline:
            pipeline.set(f"{_WORKERS}:{name}", state, ex=PRESENCE_SECONDS)
            pipeline.sadd(_WORKERS, name).execute()

    def retire_worker(self, name: str) -> None:
        with self.translated():
            self.redis.delete(f"{_WORKERS}:{name}")

    def announce_coordinator(self) -> None:
        with self.translated():
            self.redis.set(_COORDINATOR, 1, ex=PRESENCE_SECONDS)

    def has_coordinator(self) -> bool:
        with self.translated():
            return bool(self.redis.exists(_COORDINATOR))

    def workers(self) -> dict[str, dict[str, Any]]:
        """Each live worker's build and number of processes."""
        with self.translated():
            names = sorted(self.redis.smembers(_WORKERS))
            found = self.redis.mget([f"{_WORKERS}:{name}" for name in names]) if names else []
            if gone := [name for name, state in zip(names, found, strict=True) if state is None]:
                self.redis.srem(_WORKERS, *gone)
        return {name: json.loads(state) for name, state in zip(names, found, strict=True) if state}

    def worker_notices(self, workers: dict[str, dict[str, Any]]) -> list[str]:
        """What a user should know about these `workers`."""
        notices = [
            f"worker {name} is refused: it runs regiontag {worker['build']}, "
            f"with another version or model than {BUILD}"
            for name, worker in workers.items()
            if worker["build"] != BUILD
        ]
        if len(notices) == len(workers):
            notices.append(f"no live worker on {self.name}; start one with `regiontag worker`")
        return notices

    def queue_depths(self) -> dict[str, int]:
        with self.translated():
            return {name: self.redis.llen(queue) for name, queue in QUEUES.items()}

    def first_attempt(self, ticket: str) -> bool:
        """Counted before computing. Whoever sent the task decides on another try, under a new ticket."""
        with self.translated():
            return bool(self.redis.set(f"regiontag:attempt:{ticket}", 1, nx=True, ex=_REPLY_SECONDS))

    def reply(self, ticket: str, event: dict[str, Any]) -> None:
        """A ticket is `sender.number`."""
        key = f"regiontag:replies:{ticket.partition('.')[0]}"
        with self.translated(), self.redis.pipeline() as pipeline:
            pipeline.rpush(key, json.dumps([ticket, event])).expire(key, _REPLY_SECONDS).execute()

    def replies(self, sender: str, timeout: float) -> list[tuple[str, dict[str, Any]]]:
        key = f"regiontag:replies:{sender}"
        with self.translated():
            first = self.redis.blpop([key], timeout)
            found = [first[1], *self._take_all(key)] if first else []
        return [tuple(json.loads(reply)) for reply in found]

    def ask_worker(self, name: str, ticket: str, collection: str | None) -> None:
        """Asks whether it can use the collection, by default its own. It answers with `reply`."""
        key = f"regiontag:questions:{name}"
        with self.translated(), self.redis.pipeline() as pipeline:
            pipeline.rpush(key, json.dumps([ticket, collection])).expire(key, PRESENCE_SECONDS).execute()

    def questions(self, name: str) -> list[tuple[str, str | None]]:
        """The tickets and collections that the worker was asked about."""
        with self.translated():
            return [tuple(json.loads(each)) for each in self._take_all(f"regiontag:questions:{name}")]

    def _take_all(self, key: str) -> list[str]:
        with self.redis.pipeline() as pipeline:  # LPOP takes a count only from Redis 6.2.
            return pipeline.lrange(key, 0, -1).delete(key).execute()[0]

    def hold_job(self, collection: str, job: str, *, take_over: bool = True) -> bool:
        """Says for a few seconds that this client drives the job. False if another does.

        It saves work and guards nothing, so its races do no harm.
        """
        key = _driver_key(collection, job)
        self.announce_collections({collection})
        with self.translated():
            # SET takes NX and GET together only from Redis 7.
            self.redis.set(key, self._holder, ex=PRESENCE_SECONDS, nx=not take_over)
            holder = self.redis.get(key)
            if holder == self._holder:
                self.redis.expire(key, PRESENCE_SECONDS)
        return take_over or holder in (None, self._holder)

    def release_job(self, collection: str, job: str) -> None:
        with self.translated():
            if self.redis.get(key := _driver_key(collection, job)) == self._holder:
                self.redis.delete(key)

    def is_held(self, collection: str, job: str) -> bool:
        with self.translated():
            return bool(self.redis.exists(_driver_key(collection, job)))

    def announce_collections(self, locations: set[str]) -> None:
        with self.translated():
            self.redis.sadd(_COLLECTIONS, *locations)

    def collections(self) -> set[str]:
        with self.translated():
            return set(self.redis.smembers(_COLLECTIONS))


def _driver_key(collection: str, job: str) -> str:
    return f"regiontag:driver:{digest(collection, job)}"
