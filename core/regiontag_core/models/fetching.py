"""Published weights: from the user's own folder, or else from the model hub."""

import functools
import hashlib
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regiontag_core.errors import ModelUnavailable
from regiontag_core.user_cache import cache_folder

log = logging.getLogger("regiontag")

#: Is given the bytes of a download that are there so far, and all of them.
OnDownload = Callable[[int, int], None]


@dataclass(frozen=True)
class Published:
    """A file on the model hub."""

    name: str
    repository: str
    revision: str
    file: str
    size: int
    sha256: str


def checked_file(source: Published, report: OnDownload) -> Path:
    if folder := os.environ.get("REGIONTAG_MODEL_DIR"):
        return _in_folder(source, Path(folder).expanduser())
    from filelock import FileLock
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(source.repository, source.file, revision=source.revision)
    if isinstance(cached, str) and _is_intact(source, Path(cached)):
        return Path(cached)
    path = cache_folder("downloads") / source.sha256
    with FileLock(path.with_suffix(".lock")):
        _download(source, path, report)
        if not _is_intact(source, path):
            path.unlink()
            raise _unavailable(source, "the download was damaged, and the next run starts it again")
    return path


def _in_folder(source: Published, folder: Path) -> Path:
    """Every repository calls its weights the same, so they are known by their content, at any depth."""
    named = (Path(inside, source.file) for inside, _, _ in os.walk(folder, followlinks=True))
    for path in filter(os.path.isfile, named):
        if _is_intact(source, path):
            return path
    raise _unavailable(source, f"no {source.file} in {folder} has the pinned SHA-256 {source.sha256}")


def _is_intact(source: Published, path: Path) -> bool:
    status = path.stat()
    return status.st_size == source.size and _sha256(path, status.st_mtime_ns) == source.sha256


@functools.cache
def _sha256(path: Path, modified: int) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _download(source: Published, path: Path, report: OnDownload) -> None:
    """Goes on from what `path` holds. `hf_hub_download` would start again after an interruption."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers

    with path.open("ab") as stream:
        if (held := stream.tell()) >= source.size:
            return
        log.info(
            "Downloading %s's %s (%s MB) from %s on the Hugging Face Hub to %s%s",
            source.name,
            source.file,
            f"{source.size / 1e6:,.0f}",
            source.repository,
            path.parent,
            f"; {held / source.size:.0%} is there already" if held else "",
        )

        class Bar:
            def __init__(self, **_: object) -> None: ...
            def __exit__(self, *_: object) -> None: ...
            def __enter__(self) -> "Bar":
                return self

            def update(self, arriving: int) -> None:
                report(min(stream.tell() + max(arriving, 0), source.size), source.size)

        bar: Any = Bar
        try:
            http_get(
                hf_hub_url(source.repository, source.file, revision=source.revision),
                stream,
                resume_size=held,
                headers=build_hf_headers(),
                expected_size=source.size,
                tqdm_class=bar,
            )
        except Exception as error:  # The hub's client lets its transport's own errors through.
            raise _unavailable(source, f"the download failed ({error}); the next run resumes it") from error


def _unavailable(source: Published, cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"The method needs the {source.name} model, but {cause}. To work offline, put {source.file} of "
        f"{source.repository} in a folder of its own under REGIONTAG_MODEL_DIR. --method fast needs only "
        "DINOv2 (88 MB), and region-dependent and significant-regions need no model."
    )
