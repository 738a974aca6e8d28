"""A model's file in the user's cache."""

import hashlib
import importlib
import os
from dataclasses import dataclass
from pathlib import Path

from regiontag_core.durable import replacing
from regiontag_core.errors import ModelUnavailable
from regiontag_core.user_cache import cache_folder

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Model:
    name: str
    #: On the model hub, with the checksum of its weights.
    repository: str
    revision: str
    sha256: str
    #: The module whose `build_graph` turns the weights into ONNX. Raise `recipe` when its graph changes.
    builder: str
    recipe: int

    @property
    def id(self) -> str:
        return f"{self.repository.rpartition('/')[2]}-{self.sha256[:12]}-int8-r{self.recipe}"

    @property
    def path(self) -> Path:
        return cache_folder("models") / f"{self.id}.onnx"

    def file(self) -> Path:
        """The built model. Only a user's first call reads the weights; concurrent callers wait for it."""
        if not self.path.is_file():
            from filelock import FileLock
            from safetensors.numpy import load

            with FileLock(self.path.with_suffix(".lock")):
                if not self.path.is_file():
                    weights = load(self._checked_weights())
                    self.install(importlib.import_module(self.builder).build_graph(weights))
        return self.path

    def install(self, graph: bytes) -> None:
        with replacing(self.path) as stream:
            stream.write(graph)

    def _checked_weights(self) -> bytes:
        folder = os.environ.get("REGIONTAG_MODEL_DIR")
        path = Path(folder, WEIGHTS) if folder else self._download()
        try:
            weights = path.read_bytes()
        except OSError as error:
            raise self._unavailable(f"{path} cannot be read ({error.strerror})") from error
        if hashlib.sha256(weights).hexdigest() != self.sha256:
            raise self._unavailable(
                f"{path} does not have the pinned SHA-256 {self.sha256}, so replace or delete it"
            )
        return weights

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, WEIGHTS, revision=self.revision))
        except Exception as error:  # The hub's client lets its transport's own errors through.
            raise self._unavailable(f"the download failed ({error})") from error

    def _unavailable(self, cause: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"The method needs the {self.name} model, but {cause}. Put {WEIGHTS} of {self.repository} in a "
            "folder and name that folder in REGIONTAG_MODEL_DIR, or choose a --method that needs no model, "
            "such as region-dependent or significant-regions."
        )
