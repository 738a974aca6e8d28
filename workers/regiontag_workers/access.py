"""What a worker may read. A message is never trusted to name a file."""

import errno
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

from regiontag_core import sources
from regiontag_core.errors import AccessDenied, Outage, RegiontagError
from regiontag_core.store.base import Store
from regiontag_core.store.opening import in_bucket


@dataclass(frozen=True)
class Access:
    """For one task, so that a source that is taken off the list is closed to the next."""

    #: The local pool runs as the user who gave the command, on the files that they named.
    unrestricted: bool = False
    #: A shared folder as the collection knows it, and where it is mounted on this host.
    mounts: Mapping[str, str] = field(default_factory=dict)
    _registered: set[str] = field(default_factory=set, init=False)

    def collection(self, location: str) -> str:
        if self.unrestricted or in_bucket(location):
            return location
        return self._mounted(location, "the collection")

    def original(self, store: Store, source: str, relative: str) -> str:
        if self.unrestricted:
            return sources.join(source, relative)
        is_first = source not in self._registered
        if is_first and not store.exists(sources.registration(source)):
            raise RegiontagError(f"{source} is not a registered source of {store.location}")
        self._registered.add(source)
        if in_bucket(source):
            if ".." in relative.split("/"):  # Some clients and gateways resolve it.
                raise _outside()
            if is_first:
                _require_access(source, sources.join(source, relative))
            return sources.join(source, relative)
        folder = self._mounted(source, "the source")
        if not sources.is_reachable(folder):
            raise Outage(f"the source {source} is empty or not mounted on a worker")
        return _within(folder, relative)

    def _mounted(self, location: str, what: str) -> str:
        for shared, here in self.mounts.items():
            if (relative := sources.relative_to(location, shared)) is not None:
                try:
                    return _within(here, relative)
                except PermissionError:
                    break
        raise RegiontagError(f"a worker may not read {what} {location}. Start each with --source {location}.")


def _require_access(source: str, url: str) -> None:
    """An object that is refused fails alone. If the whole source is, the fault is this worker's."""
    from regiontag_core.store import s3

    if s3.is_denied(url):
        try:
            sources.is_reachable(source)
        except AccessDenied:
            raise RegiontagError(
                f"a worker's S3 user may not read {source}. In regiontag's own deployments, "
                f"`regiontag sources {source}` allows it."
            ) from None


def _within(folder: str, relative: str) -> str:
    path = os.path.realpath(sources.join(folder, relative))
    if sources.relative_to(path, os.path.realpath(folder)) is None:
        raise _outside()
    return path


def _outside() -> PermissionError:
    return PermissionError(errno.EACCES, "it lies outside the registered source")
