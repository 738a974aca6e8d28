"""What goes to a worker, and what comes back. Both are JSON, and hold keys and settings only."""

from dataclasses import dataclass, field
from typing import Any, Literal

from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.private_ids import derived

KINDS = (
    *("probe", "shots", "extract", "learn", "index", "compare", "match", "calibrate", "reduce"),
    *("outline", "shortlist", "verify"),
)
#: Tasks that read users' files, and so can be brought down by one.
FILE_KINDS = ("probe", "shots", "extract", "verify")
#: The most references that a query is compared with in one task.
PART_SIZE = 512


@dataclass(frozen=True)
class Task:
    kind: str
    ids: list[str]
    #: Everything else that the result depends on.
    spec: dict[str, Any] = field(default_factory=dict)
    #: Where to find the inputs. The result is the same however they are laid out.
    layout: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return derived(layout.digest(self.kind, self.ids, self.spec, layout.FUSION_VERSION), self.ids)

    @property
    def output(self) -> str:
        """The key of the one object made by a task that works on references."""
        return output_key(self.kind, self.digest)


def output_folder(kind: str) -> str:
    return "results" if kind == "reduce" else "matches"


def output_key(kind: str, digest: str) -> str:
    return fanned(output_folder(kind), digest)


@dataclass(frozen=True)
class Outcome:
    #: "outage": try again later. "missing": an input has to be made again; `message` is its key.
    #: "crashed": the process died or hung. "lost": its whole worker went away.
    #: "refused": the job cannot go on.
    state: Literal["done", "outage", "missing", "crashed", "lost", "refused"]
    message: str = ""
    #: Ids that could not be used, with the cause.
    unusable: dict[str, str] = field(default_factory=dict)
