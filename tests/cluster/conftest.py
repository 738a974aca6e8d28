import hashlib
import shutil
from pathlib import Path

import pytest

from benchmarks.rig import Cluster, Rig, wait_for
from tests import stored


class Photos:
    """Nine tagged photos and six untagged ones. No test changes them."""

    def __init__(self, data, folder):
        self.folder, self.untagged, rows = folder, [], ["path,tags"]
        for tag, first in {"bus": 300, "dinosaur": 400, "horse": 700}.items():
            for number in range(5):
                path = folder / f"{tag}-{number}.jpg"
                shutil.copyfile(data / "corel1k" / "tagged" / f"{first + number}.jpg", path)
                rows += [f"{path.name},{tag}"] * (number < 3)
                self.untagged += [path] * (number >= 3)
        (folder / "tags.csv").write_text("\n".join(rows) + "\n")
        self.all = sorted(folder.glob("*.jpg"))

    def annotate(self, method="texture-only"):
        """The command's arguments."""
        options = ("--method", method, "--top", 2, "--format", "jsonl")
        return ("annotate", self.folder, "--tags", self.folder / "tags.csv", *options)


class Faults:
    """The other end of `injected/sitecustomize.py`."""

    def __init__(self, folder):
        self._folder = folder
        (folder / "decoded").touch()
        injected = Path(__file__).parent / "injected"
        self.environment = {"PYTHONPATH": str(injected), "INJECTED_FAULTS": str(folder)}

    def make(self, photo, behaviour):
        (self._folder / f"{self._name(photo)}.{behaviour}").touch()

    def clear(self, *photos):
        for name in map(self._name, photos) if photos else ["*"]:
            for path in self._folder.glob(f"{name}.*"):
                path.unlink()

    def reset(self):
        self.clear()
        (self._folder / "decoded").write_text("")

    def decoders(self, photo):
        """The process of each attempt to decode the photo."""
        lines = map(str.split, (self._folder / "decoded").read_text().splitlines())
        return [int(pid) for name, pid in lines if name == self._name(photo)]

    def reached(self, photo, times=1):
        """Waits for that attempt to begin, and returns its process."""
        return wait_for(lambda: self.decoders(photo)[times - 1 :], f"attempt {times} on {photo.name}")[0]

    def _name(self, photo):
        return hashlib.sha256(photo.read_bytes()).hexdigest()


@pytest.fixture(scope="session")
def photos(data, tmp_path_factory):
    return Photos(data, tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def undisturbed(photos, tmp_path_factory):
    """The folder of a local run that nothing disturbed."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with Rig(folder, REGIONTAG_PROCESSES="1") as rig:
        return folder / ".regiontag", rig.start(*photos.annotate()).records()


@pytest.fixture(scope="session")
def expected(undisturbed, photos):
    _, records = undisturbed
    assert [record["path"] for record in records if record["tags"]] == list(map(str, photos.untagged))
    return records


@pytest.fixture
def same_snapshot(undisturbed):
    """Gives a new collection what the undisturbed one learnt. It would learn from its usable photos only."""

    def copy(location):
        for kind in ("snapshot", "learnt"):
            stored.copy(undisturbed[0], location, kind)
        return str(location)

    return copy


@pytest.fixture(scope="session")
def injector(tmp_path_factory):
    return Faults(tmp_path_factory.mktemp("faults"))


@pytest.fixture
def faults(injector):
    injector.reset()
    yield injector
    injector.clear()


@pytest.fixture
def local(tmp_path, faults):
    with Rig(tmp_path / "local", REGIONTAG_PROCESSES="1", **faults.environment) as rig:
        yield rig


@pytest.fixture
def cluster(tmp_path, minio, faults):
    """With no worker yet."""
    with Cluster(tmp_path / "cluster", minio, **faults.environment) as rig:
        yield rig
