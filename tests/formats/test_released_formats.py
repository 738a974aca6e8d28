"""Collections stored by earlier releases must open whole. Add an archive for each format; never remake one.

Each holds a `collection` and its `photos`, which are the demo's, reduced, and were then in `/example`.
`format-1-later` has the tables that format 1 gained after 0.1.0, such as keyword histories and exclusions.
"""

import tarfile
from pathlib import Path

import pytest

from regiontag import Collection

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_collection_opens_whole(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")

    def proposed(annotations):
        return {(Path(each.path).name, each.start): {tag.tag for tag in each.tags} for each in annotations}

    with Collection(tmp_path / "collection") as collection:
        before = proposed(collection.proposals())
        assert before["cat-4.jpg", None] == {"Animals|cat"} and before["coffee-3.jpg", None] == {"breakfast"}
        added = collection.add(tmp_path / "photos")
        assert (added.new, added.failures) == (0, [])
        assert [
            (Path(each.path).name, each.start, each.status, each.tags) for each in collection.entries()
        ] == [
            ("cat-1.jpg", None, "ready", ["Animals|cat"]),
            ("cat-3.jpg", None, "ready", ["Animals|cat"]),
            ("cat-4.jpg", None, "ready", []),  # Its sidecar holds an exported proposal, which is no tag.
            ("clip.mp4", 0.0, "ready", []),
            ("clip.mp4", 1.5, "ready", ["breakfast"]),
            ("coffee-1.jpg", None, "ready", ["coffee", "café"]),
            ("coffee-3.jpg", None, "ready", []),
        ]
        assert {(each.tag, each.accepted) for each in collection.decisions()} == {
            ("Animals|cat", True),
            ("café", False),
            ("breakfast", True),
        }
        assert "indoors" in collection.ignore()
        after = proposed(collection.annotate())
        assert after["cat-4.jpg", None] == {"Animals|cat"} and "café" not in after["coffee-3.jpg", None]
        assert collection.duplicates().failures == []


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_released_collections_export_is_undone_where_its_photos_are_now(archive, tmp_path):
    with tarfile.open(archive) as stored:
        stored.extractall(tmp_path, filter="data")
    sidecar = tmp_path / "photos/cat-4.jpg.xmp"
    with Collection(tmp_path / "collection") as collection:
        collection.add(tmp_path / "photos", method="texture-only")
        assert collection.undo_export() == [str(sidecar)] and not sidecar.exists()
