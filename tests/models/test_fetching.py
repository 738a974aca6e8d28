import hashlib
import http.server
import os
import subprocess
import sys
import threading

import pytest

from regiontag_core.errors import ModelUnavailable
from regiontag_core.models.base import Model
from regiontag_core.models.fetching import Published

WEIGHTS = bytes(range(256)) * 120_000
SOURCE = Published(
    "Toy", "toy/model", "0" * 40, "model.safetensors", len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest()
)
TOY = Model("toy", SOURCE, "regiontag_core.vision.siglip_graph:build_tokenizer", "1")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("REGIONTAG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("REGIONTAG_MODEL_DIR", str(tmp_path / "models"))
    (tmp_path / "models" / "toy").mkdir(parents=True)
    return tmp_path / "models"


def test_missing_or_wrong_weights_are_refused_with_the_alternatives(folder):
    (folder / SOURCE.file).write_bytes(WEIGHTS[::-1])
    with pytest.raises(ModelUnavailable, match=r"SHA-256.*toy/model.*--method fast.*region-dependent"):
        TOY.file()
    assert not TOY.path.exists()


@pytest.mark.parametrize("inside", ["", "toy"])
def test_weights_are_found_at_any_depth_beside_another_models(folder, inside):
    (folder / "other").mkdir()
    (folder / "other" / SOURCE.file).write_bytes(b"other weights")
    (folder / inside / SOURCE.file).write_bytes(WEIGHTS)
    assert TOY.file().read_bytes() == WEIGHTS


def test_an_installed_model_needs_no_weights(folder):
    TOY.install(b"built elsewhere")
    assert TOY.file().read_bytes() == b"built elsewhere"
    assert list(TOY.path.parent.iterdir()) == [TOY.path]


@pytest.fixture
def hub():
    """Serves `content` from the offset that a Range asks for, and notes each offset."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.endswith(SOURCE.file):
                return self.send_error(404)
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            server.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(server.content) - start))
            self.end_headers()
            self.wfile.write(server.content[start:])

        def log_message(self, *_): ...

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.starts, server.content, server.handle_error = [], WEIGHTS, lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def fetch(hub, tmp_path, report="print", **settings):
    """In a process of its own, since the hub's client reads its settings as it is imported."""
    script = (
        "import logging, os, sys; from regiontag_core.models.base import Model, Published;"
        "assert not {'numpy', 'onnx', 'onnxruntime', 'huggingface_hub'} & set(sys.modules);"
        f"logging.basicConfig(level='INFO'); {TOY!r}.file({report})"
    )
    settings |= {"REGIONTAG_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "REGIONTAG_MODEL_DIR": ""}
    settings |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1"}
    return subprocess.run(
        [sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True
    )


def test_a_download_is_announced_shows_progress_and_resumes_after_a_kill(hub, tmp_path):
    killed = fetch(hub, tmp_path, "lambda done, _: done > 15e6 and os._exit(9)")
    assert (
        killed.returncode == 9
        and "Downloading Toy's model.safetensors (31 MB) from toy/model" in killed.stderr
    )
    resumed = fetch(hub, tmp_path)
    assert resumed.returncode == 0 and "is there already" in resumed.stderr
    assert hub.starts[0] == 0 and 5e6 < hub.starts[1] < 15e6
    progress = [int(line.split()[0]) for line in resumed.stdout.splitlines()]
    assert hub.starts[1] < progress[0] < progress[-1] == len(WEIGHTS)
    assert next(tmp_path.glob("models/*.model")).read_bytes() == WEIGHTS


def test_a_damaged_download_is_refused_and_made_again(hub, tmp_path):
    hub.content = WEIGHTS[::-1]
    assert "the download was damaged" in fetch(hub, tmp_path).stderr
    hub.content = WEIGHTS
    assert fetch(hub, tmp_path).returncode == 0 and hub.starts == [0, 0]


def test_a_failed_download_is_explained(hub, tmp_path):
    failed = fetch(hub, tmp_path, HF_HUB_OFFLINE="1")
    assert "ModelUnavailable: The method needs the Toy model, but the download failed" in failed.stderr
