"""Tags photos and videos in your own words, and finds similar pictures. Start at `Collection`."""

import importlib
from typing import TYPE_CHECKING, Any

from regiontag_core import __version__
from regiontag_core.errors import RegiontagError

if TYPE_CHECKING:
    from regiontag.collection import Collection
    from regiontag.records import (
        Annotation,
        Decision,
        Duplicate,
        Embedding,
        Entry,
        Failure,
        Hit,
        ProposedTag,
        Results,
        SearchResult,
        Tag,
    )

__all__ = [
    "Annotation",
    "Collection",
    "Decision",
    "Duplicate",
    "Embedding",
    "Entry",
    "Failure",
    "Hit",
    "ProposedTag",
    "RegiontagError",
    "Results",
    "SearchResult",
    "Tag",
    "__version__",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `regiontag --help` starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'regiontag' has no attribute {name!r}")
    return getattr(
        importlib.import_module("regiontag.collection" if name == "Collection" else "regiontag.records"), name
    )
