import os
import sys

import psutil
import pytest

from regiontag import Collection


@pytest.fixture
def computing(library, tmp_path, monkeypatch):
    """The processes of a collection that was told by the environment to use one."""
    monkeypatch.setenv("REGIONTAG_PROCESSES", "1")
    before = set(psutil.Process().children())
    with Collection(tmp_path / "collection") as collection:
        collection.add(library / "untagged", method="texture-only")
        yield set(psutil.Process().children()) - before


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_as_many_as_asked_for_and_none_has_a_pipe_as_standard_input(computing):
    (process,) = computing
    # On Windows, OpenBLAS hangs as it loads if a thread is reading a pipe there.
    assert os.readlink(f"/proc/{process.pid}/fd/0") == os.devnull
