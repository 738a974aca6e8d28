"""Installs regiontag as a user would, outside the checkout, and runs the main job and the page there.

`python -m tests.installed_check [--git] [--python PYTHON]`: from a built wheel, or from the local git URL.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from demo.make_photos import make_photos
from deploy.services import free_port
from tests.support import clean_environment

CHECKOUT = Path(__file__).parents[1]


def install(folder, from_git, python):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if from_git:
        package = f"regiontag @ git+{CHECKOUT.as_uri()}"
    else:
        # By way of the source archive, so that nothing left in build/ can end up in the wheel.
        subprocess.run([*uv, "build", "--out-dir", folder / "dist", CHECKOUT], check=True)
        (package,) = (folder / "dist").glob("*.whl")
    subprocess.run([*uv, "venv", "--python", python, folder / "venv"], check=True)
    pinned = ["--constraint", CHECKOUT / "constraints.txt"]
    subprocess.run(
        [*uv, "pip", "install", "--compile-bytecode", "--python", folder / "venv", *pinned, package],
        check=True,
    )
    return shutil.which("regiontag", path=folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin"))


def fetch(url):
    for _ in range(300):
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                return response.read().decode()
        except urllib.error.HTTPError:
            raise
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(url)


def use(command, folder):
    def run(*arguments, **settings):
        environment = clean_environment(**settings)
        return subprocess.check_output([command, *arguments], cwd=folder, env=environment, text=True)

    assert run("--version").startswith("regiontag ")
    completing = {"_REGIONTAG_COMPLETE": "complete_bash", "COMP_WORDS": "regiontag ann", "COMP_CWORD": "1"}
    assert run(**completing).split() == ["annotate"]
    make_photos(folder / "photos")
    output = run("annotate", "photos", "--tags", "photos/tags.csv", "--format", "jsonl")
    tags = {
        Path(each["path"]).name: {tag["tag"] for tag in each["tags"]}
        for each in map(json.loads, output.splitlines())
    }
    assert tags["cat-3.jpg"] == {"cat", "pet"}, tags
    assert "rocket" in run("search", "--text", "a rocket", "--top", "1").splitlines()[1].split()[-1]
    assert not list((folder / "venv").rglob("*.nbi")), "compiled code must go to the cache, not the install"
    run("evaluate", "--method", "auto", "--report", "report.html")
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")
    port = free_port()
    server = subprocess.Popen([command, "serve", "--port", str(port)], cwd=folder, env=clean_environment())
    try:
        assets = re.findall(r'(?:src|href)="/?([^":#]+\.(?:js|css))"', fetch(f"http://127.0.0.1:{port}/"))
        assert assets and all(fetch(f"http://127.0.0.1:{port}/{asset}") for asset in assets)
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--git", action="store_true")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        use(install(Path(scratch), options.git, options.python), Path(scratch))
    print("The installed regiontag works.")
