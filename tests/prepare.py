"""Gets what the tests need on a fresh machine. `make test` runs it first."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from demo.make_photos import make_photos
from deploy import services
from regiontag import Collection


def install_browser():
    if os.environ.get("REGIONTAG_CHROMIUM") or any(
        map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    ):
        return
    if shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], check=True, stdout=subprocess.DEVNULL)
    else:
        print(
            "No Chromium found, so the browser tests will be skipped. Install it, or set REGIONTAG_CHROMIUM."
        )


def warm_caches():
    """The model and the compiled loops are made once here, not by every test process at once."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Collection(Path(folder, "collection"), broker="") as collection,
    ):
        photos = Path(folder, "photos")
        make_photos(photos)
        for method in ("auto", "fast", "region-dependent", "significant-regions"):
            collection.annotate(photos / "untagged/cat-3.jpg", tags=photos / "tags.csv", method=method)


if __name__ == "__main__":
    services.install()
    if not shutil.which("exiftool"):
        services.install(["exiftool==13.54"], services.PREFIX / "tools")
    install_browser()
    warm_caches()
