"""Who may read a collection in a folder, and what survives a power cut or a full disk."""

import os
import stat
import subprocess
import sys

import pytest

from regiontag import Collection
from tests.support import COMMAND, clean_environment

CHEAP = {"method": "texture-only"}


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))}


@pytest.fixture
def generous_umask():
    before = os.umask(0o002)
    yield
    os.umask(before)


@pytest.mark.parametrize("was_there", [False, True])
def test_a_new_collection_is_private_until_its_owner_shares_it(was_there, library, tmp_path, generous_umask):
    folder = tmp_path / "parent" / "collection"
    if was_there:
        folder.mkdir(parents=True)
    with Collection(folder, processes=1) as collection:
        collection.add(library / "tagged/bus-0.jpg", **CHEAP)
        assert modes(folder) == {0o700, 0o600} and stat.S_IMODE(folder.parent.stat().st_mode) == 0o775
        subprocess.run(["chmod", "-R", "g+rwX", folder], check=True)
        Collection(folder).sources(library)
        collection.add(library / "tagged/bus-1.jpg", **CHEAP)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o770
    assert all(mode & 0o060 == 0o060 for mode in modes(folder))


def test_what_cannot_be_made_again_is_synced_with_its_folders(library, tmp_path, monkeypatch):
    folder, listed, real_fsync = tmp_path / "new" / "collection", set(), os.fsync

    def fsync(descriptor):
        real_fsync(descriptor)
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            listed.update((os.fstat(descriptor).st_ino, name) for name in os.listdir(descriptor))

    monkeypatch.setattr(os, "fsync", fsync)
    Collection(folder).sources(library)
    precious = [folder / "regiontag-collection.json", *folder.glob("catalogue/*"), *folder.glob("sources/*")]
    assert len(precious) == 3
    for path in {*precious, *(each.parent for each in precious), folder.parent}:
        assert (path.parent.stat().st_ino, path.name) in listed, path


def test_gc_makes_room_on_a_full_disk(library, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]
    mounted = sys.platform == "linux" and subprocess.run(mount, capture_output=True).returncode == 0
    try:
        with Collection(disk / "collection", processes=1) as collection:
            collection.annotate(library, tags=library / "tags.csv", **CHEAP)
            collection.reject(library / "untagged/bus-3.jpg", "horse")
            before = collection.annotate(**CHEAP), collection.decisions()
        if mounted:
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(4 << 20))
        # Where mounting is not allowed, a limit on the size of files fails writes in the same way.
        wrapper = () if mounted else ("bash", "-c", 'ulimit -f 0; exec "$@"', "bash")
        for grace, deletes in ((3600, False), (0, True)):
            done = subprocess.run(
                [*wrapper, *COMMAND, "gc", "--grace", str(grace), "--collection", disk / "collection"],
                env=clean_environment(PYTHONDONTWRITEBYTECODE="1"),
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0 and ("Deleted 0 " not in done.stderr) == deletes, done.stderr
        with Collection(disk / "collection") as collection:
            assert (collection.proposals(), collection.decisions()) == before
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", disk], check=True)
