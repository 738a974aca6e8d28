"""The one entry point of the local pool and of Celery. It does not raise."""

import functools
import importlib
import logging
from collections.abc import Callable

from regiontag_core.cues import load_cue, models_of
from regiontag_core.errors import MissingObject, Outage, RegiontagError
from regiontag_core.models.sharing import obtain_model
from regiontag_core.store.base import Store
from regiontag_core.store.opening import open_store
from regiontag_workers.access import Access
from regiontag_workers.task import TASKS, BatchTask, ExtractTask, IndexTask, LearnTask, Outcome, Task
from regiontag_workers.workspace import Workspace

log = logging.getLogger(__name__)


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
    match task:
        case ExtractTask():
            cues = task.cues
        case BatchTask():
            cues = task.batch.preset.cues
        case LearnTask() | IndexTask():
            cues = (task.cue,)
        case _:
            return
    for model in models_of(cues):
        obtain_model(store, model)
    for cue in cues:
        _rehearse(cue)


def run_task(collection: str, task: Task, access: Access, start_clock: Callable[[], None]) -> Outcome:
    """Calls `start_clock` when the process is ready, unless it fails before that."""
    try:
        # Imported on first use: a search loads no video library, and a reducer no decoder.
        module = importlib.import_module(f"regiontag_workers.tasks.{TASKS[task.kind][1]}")
        workspace = Workspace(_store(access.collection(collection)), access)
        for model in task.models:
            obtain_model(workspace.store, model)
        if task.again:
            _prepare(workspace.store, task)
        start_clock()
        getattr(module, task.kind)(workspace, task)
        pack = workspace.pack.write(workspace.store, task.folder)
        return Outcome("done", pack=pack, unusable=workspace.unusable)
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
