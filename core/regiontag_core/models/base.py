"""A model: a file in the user's cache that is built from published weights."""

import importlib
import logging
from dataclasses import dataclass
from pathlib import Path

from regiontag_core.durable import replacing
from regiontag_core.models.fetching import OnDownload, Published, checked_file
from regiontag_core.user_cache import cache_folder

log = logging.getLogger("regiontag")


@dataclass(frozen=True)
class Model:
    name: str
    source: Published
    #: "module:function", which turns the source's path into the model's bytes.
    builder: str
    #: Change it when the builder's result changes.
    recipe: str
    #: Other models that the builder runs.
    needs: tuple["Model", ...] = ()

    @property
    def id(self) -> str:
        return f"{self.name}-{self.source.sha256[:12]}-r{self.recipe}"

    @property
    def path(self) -> Path:
        return cache_folder("models") / f"{self.id}.model"

    def file(self, report: OnDownload = lambda *_: None) -> Path:
        """Only a user's first call builds it; concurrent callers wait for that one."""
        if not self.path.is_file():
            from filelock import FileLock

            for model in self.needs:
                model.file(report)
            with FileLock(self.path.with_suffix(".lock")):
                if not self.path.is_file():
                    source, (module, function) = checked_file(self.source, report), self.builder.split(":")
                    log.info("Preparing %s for this machine, once", self.name)
                    self.install(getattr(importlib.import_module(module), function)(source))
        return self.path

    def install(self, built: bytes | memoryview) -> None:
        with replacing(self.path) as stream:
            stream.write(built)
