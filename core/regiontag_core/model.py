"""The embedding model's file: fetched, checked and quantised once per user."""

import hashlib
import os
from pathlib import Path

from regiontag_core.durable import sync_folder
from regiontag_core.errors import ModelUnavailable
from regiontag_core.user_cache import cache_folder

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS = "model.safetensors"
WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
#: Raise it when vision/dinov2_graph.py builds a different graph.
RECIPE = 2
MODEL_ID = f"dinov2-small-{WEIGHTS_SHA256[:12]}-int8-r{RECIPE}"

METHODS_WITHOUT_MODEL = (
    "region-dependent",
    "keypoints-only",
    "texture-only",
    "significant-regions",
    "single-region",
    "whole-curvelet",
    "gabor-regions",
)


def cached_model() -> Path | None:
    """The built model, if this user has it already."""
    path = _model_path()
    return path if path.is_file() else None


def model_file() -> Path:
    """The built model. Only a user's first call reads the weights; concurrent callers wait for it."""
    if not cached_model():
        from filelock import FileLock

        with FileLock(_model_path().with_suffix(".lock")):
            if not cached_model():
                install_model(_build(_checked_weights()))
    return _model_path()


def install_model(data: bytes) -> None:
    """Caches a built model. Readers see all of it or none."""
    import tempfile

    path = _model_path()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    sync_folder(path.parent)


def _model_path() -> Path:
    return cache_folder("models") / f"{MODEL_ID}.onnx"


def _build(weights: bytes) -> bytes:
    from safetensors.numpy import load

    from regiontag_core.vision.dinov2_graph import build_graph

    return build_graph(load(weights))


def _checked_weights() -> bytes:
    folder = os.environ.get("REGIONTAG_MODEL_DIR")
    path = Path(folder, WEIGHTS) if folder else _download()
    try:
        weights = path.read_bytes()
    except OSError as error:
        raise _unavailable(f"{path} cannot be read ({error.strerror})") from error
    if hashlib.sha256(weights).hexdigest() != WEIGHTS_SHA256:
        raise _unavailable(
            f"{path} does not have the pinned SHA-256 {WEIGHTS_SHA256}, so replace or delete it"
        )
    return weights


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION))
    except Exception as error:  # The hub's client lets its transport's own errors through.
        raise _unavailable(f"the download failed ({error})") from error


def _unavailable(cause: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"The method auto needs the DINOv2 model, but {cause}. Put {WEIGHTS} of {REPOSITORY} in a folder and "
        f"name that folder in REGIONTAG_MODEL_DIR, or choose a --method that needs no model: "
        f"{', '.join(METHODS_WITHOUT_MODEL)}."
    )
