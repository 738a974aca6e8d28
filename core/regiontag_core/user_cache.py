"""The per-user folder for models, compiled code, and this machine's copies of collections."""

import contextlib
import os
import shutil
import time
from pathlib import Path

import platformdirs

from regiontag_core.ids import digest

_UNUSED_SECONDS = 30 * 24 * 3600


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("REGIONTAG_CACHE") or platformdirs.user_cache_dir("regiontag")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def collection_cache(location: str) -> Path:
    """Only its owner may read it. Making one deletes those whose collections are gone or long unused."""
    # Two servers may each have a bucket of one name.
    server = os.environ.get("AWS_ENDPOINT_URL", "") if location.startswith("s3://") else ""
    folder = cache_folder("collections") / digest(server + location)
    if not (folder / "location").exists():
        for other in folder.parent.glob("*/location"):
            with contextlib.suppress(OSError):
                place = other.read_bytes()
                is_gone = os.path.isabs(place) and not os.path.isdir(place)
                if is_gone or other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    shutil.rmtree(other.parent)
        folder.mkdir(0o700, exist_ok=True)
        (folder / "location").write_bytes(os.fsencode(location))
    (folder / "location").touch()
    return folder


def index_cache(location: str) -> Path:
    return collection_cache(location) / "index"
