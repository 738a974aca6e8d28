import os
import subprocess
import sys
from collections import Counter

import pytest

from regiontag_core.media.kinds import kind_of, sniff
from regiontag_core.media.skipping import is_housekeeping
from regiontag_core.media.walk import walk


def create(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"abc")


def listed(root):
    skipped = Counter()
    return [path for path, _, _ in walk(str(root), skipped)], skipped


def test_files_come_sorted_with_size_and_time(tmp_path):
    names = ["a.jpg", "b/c/d.jpg", "b/e.txt", "z.jpg", "写真/ß é.JPG"]
    create(tmp_path, *reversed(names))
    assert list(walk(str(tmp_path), Counter())) == [
        (name, 3, (tmp_path / name).stat().st_mtime_ns) for name in names
    ]


def test_housekeeping_and_collections_are_skipped_and_counted(tmp_path):
    folders = ["@eaDir", ".thumbnails", "__MACOSX", "My Previews.lrdata", "$RECYCLE.BIN", "#recycle"]
    create(tmp_path, "a.jpg", "._a.jpg", *(f"{folder}/a.jpg" for folder in folders))
    create(tmp_path, "store/regiontag-collection.json", "store/previews/a.jpg")
    assert listed(tmp_path) == (["a.jpg"], {"hidden or housekeeping": 7, "regiontag collection": 1})


def test_only_backups_end_in_original():
    assert is_housekeeping("scan.jpg_original")
    assert not is_housekeeping("scans_original")
    assert not is_housekeeping("2019.06_original")


def test_links_are_followed_once_and_real_folders_keep_their_paths(tmp_path):
    create(tmp_path, "library/real/a.jpg", "outside/b.jpg", "unrelated.jpg")
    root = tmp_path / "library"
    (root / "alias").symlink_to("real")
    (root / "real/loop").symlink_to("..")
    (root / "above").symlink_to("..")
    (root / "out").symlink_to("../outside")
    (root / "out2").symlink_to("../outside")
    (tmp_path / "outside/back").symlink_to(root)
    (root / "file.jpg").symlink_to("real/a.jpg")
    (root / "dangling").symlink_to("nowhere")
    (root / "self").symlink_to("self")
    assert listed(root) == (
        ["file.jpg", "out/b.jpg", "real/a.jpg"],
        {"link to a folder already listed": 5, "broken link": 2},
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_pipes_are_skipped_and_undecodable_names_are_not(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    legacy = os.fsdecode(b"caf\xe9.jpg")
    create(tmp_path, legacy, "fine.jpg")
    assert listed(tmp_path) == ([legacy, "fine.jpg"], {"not a regular file": 1})


def test_a_folder_that_cannot_be_listed_is_counted(tmp_path):
    assert listed(tmp_path / "unplugged") == ([], {"unreadable folder": 1})


def test_kinds_by_extension():
    names = ["a.JPG", "b.Cr3", "c.webm", "d.jpg.xmp", "e.txt", "jpg", "f.jpg/notes"]
    assert [kind_of(name) for name in names] == ["photo", "raw", "video", "sidecar", None, None, None]


def test_sniffing_agrees_with_the_samples_extensions(data):
    for path in [*(data / "files").rglob("*.*"), *(data / "videos").iterdir()]:
        with path.open("rb") as stream:
            expected = {"photo": "photo", "raw": "photo", "video": "video"}.get(kind_of(path.name))
            assert sniff(stream.read(64)) == expected, path


@pytest.mark.parametrize("head", [b"", b"BMW service history, 2019 to 2024", b"\0\0\0\x1cftypM4A \0\0\0\0"])
def test_other_files_are_not_taken_for_pictures(head):
    assert sniff(head) is None


def test_the_command_line_s_modules_import_nothing_heavy():
    code = "import sys; from regiontag_core.media import identity, kinds, shots, walk; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "cv2", "av", "PIL"} & set(modules.split())
