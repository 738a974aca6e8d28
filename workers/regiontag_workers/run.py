"""The one entry point of the local pool and of Celery. It does not raise."""

import functools
import importlib
import logging
from collections.abc import Callable

from regiontag_core.cues import load_cue
from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.store.base import Store
from regiontag_core.store.models import obtain_model
from regiontag_core.store.opening import open_store
from regiontag_workers.access import Access
from regiontag_workers.task import Outcome, Task
from regiontag_workers.workspace import Workspace

log = logging.getLogger(__name__)

# Imported on first use: a search loads no video library, and a reducer no decoder.
_MODULES = {
    "probe": "videos",
    "shots": "videos",
    "extract": "extract",
    "learn": "index",
    "index": "index",
    "compare": "match",
    "match": "match",
    "calibrate": "reduce",
    "reduce": "reduce",
    "outline": "shortlist",
    "shortlist": "shortlist",
    "verify": "verify",
}


@functools.lru_cache(maxsize=32)
def _store(location: str) -> Store:
    return open_store(location)[0]


@functools.cache
def _rehearse(cue: str) -> None:
    """Loads, and on first use compiles, what the cue needs."""
    import numpy as np

    from regiontag_core.vision.picture import Picture, resize

    patches = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    load_cue(cue).describe(Picture(resize(patches, 256, 192)))


def _prepare(store: Store, task: Task) -> None:
    """A task that is tried again often has a new process, whose slow start must count against no file."""
    for cue in task.spec.get("cues") or filter(None, [task.spec.get("cue")]):
        if cue == "embedding":
            obtain_model(store)
        _rehearse(cue)


def run_task(collection: str, task: Task, access: Access, start_clock: Callable[[], None]) -> Outcome:
    """Calls `start_clock` when the process is ready, unless it fails before that."""
    try:
        module = importlib.import_module(f"regiontag_workers.tasks.{_MODULES[task.kind]}")
        workspace = Workspace(_store(access.collection(collection)), access)
        if task.layout.get("again"):
            _prepare(workspace.store, task)
        start_clock()
        return Outcome("done", unusable=getattr(module, task.kind)(workspace, task) or {})
    except Outage as error:
        return Outcome("outage", str(error))
    except MissingObject as error:
        return Outcome("missing", error.key)
    except MemoryError:
        return Outcome("crashed", "ran out of memory")
    except RegiontagError as error:
        return Outcome("refused", str(error))
    except Exception as error:
        log.exception("a %s task failed", task.kind)
        return Outcome("refused", f"a {task.kind} task failed with {type(error).__name__}: {error}")
