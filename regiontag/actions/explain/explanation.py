"""What `explain` returns, and how it is saved without harm to any other file."""

import io
import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, PngImagePlugin

from regiontag.actions.explain.layers import PairLayers, PictureLayers
from regiontag_core import sources
from regiontag_core.errors import RegiontagError

#: In every PNG that `explain` writes, and only those are ever replaced.
_SOFTWARE = "regiontag explain"
_LONGEST_STEM = 24


@dataclass(frozen=True)
class Explanation:
    image: Image.Image
    #: What the image says, as lines of text.
    summary: list[str]
    #: The pictures in it, the one that was asked about first.
    paths: list[str]
    #: The first picture's layers, and its matches with each of the others.
    layers: PictureLayers
    pairs: list[PairLayers]

    def png(self) -> bytes:
        data, text = io.BytesIO(), PngImagePlugin.PngInfo()
        text.add_text("Software", _SOFTWARE)
        self.image.save(data, "PNG", pnginfo=text, compress_level=3)
        return data.getvalue()

    def save(self, path: str | os.PathLike[str] | None = None) -> str:
        """Writes the PNG, by default in the current folder, and returns its absolute path."""
        target = Path(os.path.abspath(os.path.expanduser(path))) if path else self._default_path()
        if target.suffix.lower() != ".png":
            raise RegiontagError(f"the output's name must end in .png, and {path} does not")
        if not self._may_write(target):
            raise RegiontagError(
                f"{path} is not an earlier explanation and is not replaced; choose another name"
            )
        target.write_bytes(self.png())
        return str(target)

    def _default_path(self) -> Path:
        shown = self.paths if len(self.paths) == 2 else self.paths[:1]
        stem = "-".join(Path(sources.split(path)[1]).stem[:_LONGEST_STEM] for path in shown)
        numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        return next(filter(self._may_write, (Path.cwd() / f"{stem}-explained{each}.png" for each in numbers)))

    def _may_write(self, target: Path) -> bool:
        if any(sources.same_file(str(target), path) for path in self.paths):
            return False
        try:
            with PngImagePlugin.PngImageFile(target) as existing:
                return existing.info.get("Software") == _SOFTWARE
        except (OSError, SyntaxError, ValueError):  # Pillow's word for another format is SyntaxError.
            return not os.path.lexists(target)
