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
import safetensors.numpy

from benchmarks.datasets import DATA
from benchmarks.whole_process import REGIONTAG, timed
from regiontag import Collection
from regiontag.actions.add import add_paths
from regiontag_core import layout
from regiontag_core.arrays import to_safetensors
from regiontag_core.media.images import encode_preview
from regiontag_core.store.packs import Pack
from regiontag_core.vision.picture import Picture

#: More than the keypoint index takes from a photo, so the index is as large as for camera photos.
KEYPOINTS = 600
ITEMS_A_TOPIC, ITEMS_A_PACK = 100, 16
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
        catalogue = collection.open()
        packs, real = catalogue.packs, catalogue.files.items()
        add_paths(catalogue, lambda _: None, [str(photos)], None, False, (), ())
    geometries, embeddings = (
        [safetensors.numpy.load(packs.read(layout.descriptor(cue), item)) for item in real]
        for cue in ("geometry", "embedding")
    )
    items, pack = {file.path: file.item for file in catalogue.files.under()}, Pack()
    pool = {name: np.concatenate([each[name] for each in geometries]) for name in ("descriptors", "frames")}
    shape = embeddings[0]["content"].shape
    # Any two of SigLIP's embeddings have about half in common.
    centres = (random.normal(0, 30, shape) + random.normal(0, 25, (topics.max() + 1, *shape))).astype(
        np.float32
    )
    for number, (name, topic) in enumerate(zip(names, topics, strict=True)):
        item, like = items[str(photos / name)], number % len(real)
        drawn = {key: rows[random.integers(0, len(rows), KEYPOINTS)] for key, rows in pool.items()}
        content = (
            (centres[topic] + 20 * random.standard_normal(shape, np.float32)).clip(-127, 127).astype(np.int8)
        )
        pack.add(layout.descriptor("geometry"), item, to_safetensors(geometries[like] | drawn))
        pack.add(
            layout.descriptor("embedding"), item, to_safetensors(embeddings[like] | {"content": content})
        )
        pack.add(layout.PREVIEW, item, encode_preview(Picture(cv2.imread(str(photos / name)))))
        if (number + 1) % ITEMS_A_PACK == 0 or number + 1 == len(names):
            packs.write(pack)
            pack = Pack()
