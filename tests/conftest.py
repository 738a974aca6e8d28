import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from deploy.services import Minio
from regiontag import Collection

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data."""
    folder = Path(os.environ.get("REGIONTAG_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        reason = f"no test data in {folder}; set REGIONTAG_TEST_DATA"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder.resolve()


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer():
    for name in ("REGIONTAG_COLLECTION", "REGIONTAG_BROKER"):
        os.environ.pop(name, None)
    os.environ["REGIONTAG_METHOD"] = "fast"  # The tests of `auto` name it.


@pytest.fixture
def library(data, tmp_path):
    """A writable folder: `tagged/` has three each of bus, dinosaur and horse, `untagged/` two more of each.

    `tags.csv` names the tagged ones, and every file is called `<class>-<number>.jpg`.
    """
    folder, rows = tmp_path / "library", ["path,tags"]
    for tag, first in {"bus": 300, "dinosaur": 400, "horse": 700}.items():
        for number in range(5):
            name = f"{'tagged' if number < 3 else 'untagged'}/{tag}-{number}.jpg"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data / "corel1k" / "tagged" / f"{first + number}.jpg", folder / name)
            rows += [f"{name},{tag}"] * (number < 3)
    (folder / "tags.csv").write_text("\n".join(rows) + "\n")
    return folder


@pytest.fixture
def stages():
    """The work in each stage that `collection` has run."""
    return {}


@pytest.fixture
def collection(tmp_path, stages):
    def note(progress):
        stages[progress.stage] = progress.total

    with Collection(tmp_path / "collection", progress=note, processes=1) as opened:
        yield opened


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    server = Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def exiftool():
    """Runs exiftool and returns what it printed."""
    if not shutil.which("exiftool"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("exiftool is not installed")

    def run(*arguments):
        done = subprocess.run(["exiftool", *map(str, arguments)], capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def exiftool_reads(exiftool):
    """For each file, every tag that exiftool finds as a list of strings."""

    def read(*arguments):
        files = json.loads(exiftool("-json", *arguments), parse_int=str, parse_float=str)
        return {
            tags.pop("SourceFile"): {name: v if isinstance(v, list) else [v] for name, v in tags.items()}
            for tags in files
        }

    return read
