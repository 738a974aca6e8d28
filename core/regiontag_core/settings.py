"""Settings from the environment. An empty variable counts as unset.

A bad value is refused by its variable's name. No message repeats a value that may hold a password.
"""

import contextlib
import os
import re
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from regiontag_core.errors import RegiontagError

#: Set in the processes that run tasks, whose waiting counts against the task's time limit.
RUNS_TASKS = "_REGIONTAG_RUNS_TASKS"

BROKER = "the broker (REGIONTAG_BROKER or --broker)"
COLLECTION = "the collection (REGIONTAG_COLLECTION or --collection)"

_LONGEST_TIME_LIMIT = 7 * 24 * 3600
_BUCKET_URL = re.compile(r"s3://[A-Za-z0-9][\w.-]{1,61}[A-Za-z0-9](/.*)?", re.ASCII)
#: Also with one slash missing, which would otherwise make a folder called "s3:".
_ANY_URL = re.compile(r"\s*[A-Za-z][\w+.-]+:/")
_HOST = re.compile(r"[\w.:%-]+")


def check_environment() -> None:
    """Refuses what would otherwise fail only in the middle of a job."""
    time_limit()
    if not os.environ.get("REGIONTAG_MACHINE", "").isprintable():
        raise RegiontagError("REGIONTAG_MACHINE must be a name without tabs or line breaks")
    if cache := os.environ.get("REGIONTAG_CACHE"):
        nearest = os.path.abspath(cache)
        while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
            nearest = os.path.dirname(nearest)
        if not (os.path.isdir(nearest) and os.access(nearest, os.R_OK if os.path.isdir(cache) else os.W_OK)):
            raise RegiontagError(f"REGIONTAG_CACHE must name a folder, and none can be made at {cache}")


def check_model_folder() -> None:
    """Not for workers, which get the model through the collection."""
    if (folder := os.environ.get("REGIONTAG_MODEL_DIR")) and not os.path.isdir(folder):
        raise RegiontagError(f"REGIONTAG_MODEL_DIR must name a folder, and {folder} is none")


def time_limit() -> float:
    """Seconds after which a task is killed. It must be equal on every host of a cluster."""
    text = os.environ.get("REGIONTAG_TASK_TIME_LIMIT") or "120"
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= _LONGEST_TIME_LIMIT:
            return float(text)
    raise RegiontagError(
        f"REGIONTAG_TASK_TIME_LIMIT must be a number of seconds, above 0 and at most a week, not {text!r}"
    )


def processes(given: int | None) -> int | None:
    """How many local processes to use. None is one a core."""
    name, text = "processes", str(given)
    if given is None:
        name, text = "REGIONTAG_PROCESSES", os.environ.get("REGIONTAG_PROCESSES", "").strip()
        if not text:
            return None
    if not text.isdecimal() or int(text) < 1:
        raise RegiontagError(f"{name} must be a whole number of at least 1, not {text!r}")
    return int(text)


def is_place(text: str) -> bool:
    """Whether it can be a folder or an s3:// prefix."""
    if _ANY_URL.match(text):
        return bool(_BUCKET_URL.fullmatch(text))
    return bool(text.strip()) and not os.path.isfile(os.path.expanduser(text))


def check_collection(location: str) -> None:
    if not is_place(location):
        raise RegiontagError(f"{COLLECTION} must be a folder or s3://bucket/prefix")


def check_broker(url: str) -> None:
    address = _address(url, "redis", "rediss")
    if not address or not re.fullmatch(r"/?\d*", address.path):
        raise RegiontagError(
            f"{BROKER} must be a URL such as redis://:password@host:6379/0 or rediss://…, "
            "with any special character in the password percent-encoded"
        )


def check_host(name: str, host: str) -> None:
    if not _HOST.fullmatch(host):
        raise RegiontagError(f"{name} must be a host's name or address, such as 127.0.0.1")


class S3Settings(NamedTuple):
    host: str
    secure: bool
    access_key: str | None
    secret_key: str | None
    token: str | None
    region: str | None
    #: A file of certificates; None for the public authorities.
    authorities: str | None


def s3_settings() -> S3Settings:
    """Read only where s3:// is used, since other programs share these variables."""
    address = _address(os.environ.get("AWS_ENDPOINT_URL") or "https://s3.amazonaws.com", "http", "https")
    if (
        not address
        or not address.hostname
        or address.path.strip("/")
        or address.query
        or "@" in address.netloc
    ):
        raise RegiontagError("AWS_ENDPOINT_URL must look like https://host:9000")
    region_name = "AWS_REGION" if os.environ.get("AWS_REGION") else "AWS_DEFAULT_REGION"
    region = os.environ.get(region_name) or None
    if region and not re.fullmatch(r"(?![-_])[\w-]{1,63}(?<![-_])", region, re.ASCII):
        raise RegiontagError(f"{region_name} must be a region such as eu-west-1, not {region!r}")
    return S3Settings(
        address.netloc,
        address.scheme == "https",
        credential("AWS_ACCESS_KEY_ID"),
        credential("AWS_SECRET_ACCESS_KEY", in_header=False),
        credential("AWS_SESSION_TOKEN"),
        region,
        os.environ.get("AWS_CA_BUNDLE") or None,
    )


def worker_user() -> str | None:
    """The MinIO user of workers and coordinators, if `regiontag grant` made one."""
    return credential("REGIONTAG_WORKER_USER")


def credential(name: str, *, in_header: bool = True) -> str | None:
    value = os.environ.get(name, "")
    if value != value.strip() or not value.isprintable() or (in_header and not value.isascii()):
        raise RegiontagError(f"{name} holds a stray space, line break or other character that it cannot have")
    return value or None


def _address(url: str, *schemes: str) -> SplitResult | None:
    """None unless it is a well-formed URL of one of the schemes."""
    with contextlib.suppress(ValueError):
        address = urlsplit(url)
        if (
            url.startswith(tuple(f"{scheme}://" for scheme in schemes))
            and url.isprintable()
            and address.port != 0
            and not address.fragment
            and _HOST.fullmatch(address.hostname or "localhost")
        ):
            return address
    return None
