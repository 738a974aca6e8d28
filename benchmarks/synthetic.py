"""A collection of any size, with synthesised descriptors.

The files are real, tiny and all different, and the product adds them itself. Their `auto` descriptors are
made from those of real camera photos: keypoints drawn from the photos at random and put in random places,
and embeddings scattered round a topic, which is the item's tag. Indexing and matching are the product's own.
"""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
from regiontag.library.adding import add_paths

from benchmarks.datasets import DATA
from benchmarks.whole_process import REGIONTAG, timed
from regiontag import Collection
from regiontag_core.store import layout
from regiontag_core.store.base import fanned, pack_arrays

#: More than the keypoint index takes from a photo, so the index is as large as for camera photos.
KEYPOINTS = 600
ITEMS_A_TOPIC = 100
REAL_PHOTOS = DATA / "buildings" / "tagged"


def synthetic_collection(folder: Path, items: int, untagged: int = 0) -> Path:
    """Returns the collection, which holds `items` pictures, 75 of them real. It is made only once,
    and `folder/made` then holds the time of its first search, which built the indexes.

    The files are in `folder/photos`. `folder/tags.csv` tags all but `untagged` of them, and is not applied.
    """
    location, photos, made = folder / "collection", folder / "photos", folder / "made"
    count = items - len(os.listdir(REAL_PHOTOS))
    names = [f"{number // 500:03}/{number:06}.jpg" for number in range(count)]
    topics = np.arange(count) % max(2, count // ITEMS_A_TOPIC)
    if not made.exists():
        _write_files(photos, names)
        _plant_descriptors(location, photos, names, topics)
        indexing = timed(*REGIONTAG, "search", min(REAL_PHOTOS.iterdir()), "--collection", location)
        made.write_text(f"{indexing.seconds:.1f} s")
    rows = [f"photos/{name},topic {topic}" for name, topic in zip(names, topics, strict=True)]
    (folder / "tags.csv").write_text("\n".join(["path,tags", *rows[untagged:], ""]))
    return location


def scratch_copy(location: Path) -> Path:
    """Objects are never written in place, so hard links make a copy that a run may change."""
    shutil.rmtree(scratch := location.with_name("scratch"), ignore_errors=True)
    return shutil.copytree(location, scratch, copy_function=os.link)


def _write_files(photos: Path, names: list[str]) -> None:
    random = np.random.default_rng(1)
    for name in names:
        (photos / name).parent.mkdir(parents=True, exist_ok=True)
        (photos / name).write_bytes(
            cv2.imencode(".jpg", random.integers(0, 256, (16, 16), np.uint8))[1].tobytes()
        )


def _plant_descriptors(location: Path, photos: Path, names: list[str], topics: np.ndarray) -> None:
    random = np.random.default_rng(2)
    with Collection(location) as collection:
        collection.add(REAL_PHOTOS)
        library, _ = collection.open()
        store, real = library.store, list(library.files.paths_of)
        add_paths(library, [str(photos)], None, False, lambda _: None)
    geometries, embeddings = (
        [store.get_arrays(fanned(layout.descriptors(cue), item)) for item in real]
        for cue in ("geometry", "embedding")
    )
    pool = {name: np.concatenate([each[name] for each in geometries]) for name in ("descriptors", "frames")}
    shape = embeddings[0]["tokens"].shape
    centres = random.normal(0, 25, (topics.max() + 1, *shape)).astype(np.float32)
    for number, (name, topic) in enumerate(zip(names, topics, strict=True)):
        item, like = library.files.media[str(photos / name)].item, number % len(real)
        drawn = {key: rows[random.integers(0, len(rows), KEYPOINTS)] for key, rows in pool.items()}
        tokens = (
            (centres[topic] + 20 * random.standard_normal(shape, np.float32)).clip(-127, 127).astype(np.int8)
        )
        store.put(fanned(layout.descriptors("geometry"), item), pack_arrays(geometries[like] | drawn))
        store.put(
            fanned(layout.descriptors("embedding"), item), pack_arrays(embeddings[like] | {"tokens": tokens})
        )
        preview = location / fanned(layout.PREVIEWS, item)
        preview.parent.mkdir(exist_ok=True)
        os.link(location / fanned(layout.PREVIEWS, real[like]), preview)
