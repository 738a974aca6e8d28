"""Models in a collection, for workers that cannot reach the model hub."""

import contextlib
import logging
from pathlib import Path

from regiontag_core.errors import MissingObject
from regiontag_core.ids import digest
from regiontag_core.models.base import Model
from regiontag_core.models.fetching import OnDownload
from regiontag_core.store.base import Store
from regiontag_core.store.packs import checksum, intact

log = logging.getLogger("regiontag")

MODELS = "models"


def model_key(model: Model) -> str:
    return f"{MODELS}/{digest(model.id)}.model"


def obtain_model(store: Store, model: Model, report: OnDownload = lambda *_: None) -> Path:
    """From this user's cache, else from the collection, else from the hub or REGIONTAG_MODEL_DIR."""
    if not model.path.is_file():
        from filelock import FileLock

        with FileLock(model.path.with_suffix(".lock")), contextlib.suppress(MissingObject):
            if model.path.is_file():  # Another of the host's processes has fetched it meanwhile.
                return model.path
            if intact(data := store.get(model_key(model))):
                model.install(memoryview(data)[:-4])
            else:
                store.delete([model_key(model)])
    return model.file(report)


def publish_model(store: Store, model: Model, report: OnDownload) -> None:
    if not store.exists(model_key(model)):
        built = obtain_model(store, model, report).read_bytes()
        log.info(
            "Storing %s in the collection for the workers (%d MB), once", model.name, len(built) // 10**6 + 1
        )
        store.put(model_key(model), built + checksum(built))
