"""Writes an evaluation as one HTML file, with its plots and pictures inside."""

import base64
import os
from pathlib import Path

import cv2
import jinja2
import numpy as np

from regiontag.actions.evaluate.scores import Scores
from regiontag.actions.evaluate.summary import percent, search_summary, tagging_summary
from regiontag_core import __version__, sources
from regiontag_core.errors import RegiontagError
from regiontag_core.methods import METHODS
from regiontag_core.vision.picture import Picture

_THUMBNAIL_SIDE = 160
#: Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
_COLOURS = ("#0072b2", "#7a3db8", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#222222", "#999999")


class Evaluation(Scores):
    def write_report(self, path: str | os.PathLike[str]) -> None:
        """One HTML file that needs no other."""
        _write(self, path)


def require_report_path(path: str | os.PathLike[str]) -> None:
    """A slip of the hand must not write over a photo or a table, nor show only after a long run."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise RegiontagError(f"the report's name must end in .html, and {path} does not")
    if not Path(path).parent.is_dir():
        raise RegiontagError(f"there is no folder {Path(path).parent} for the report")


def _write(evaluation: Scores, path: str | os.PathLike[str]) -> None:
    require_report_path(path)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": percent,
        "name": lambda path: sources.split(path)[1],
        "thumbnail": lambda picture: _thumbnail(evaluation, picture),
    }
    page = templates.get_template("report.html").render(
        evaluation=evaluation,
        tagging=tagging_summary(evaluation),
        searching=search_summary(evaluation),
        colours=dict(zip(METHODS, _COLOURS, strict=True)),
        version=__version__,
    )
    Path(path).write_text(page, "utf-8", "replace")


def _thumbnail(evaluation: Scores, picture: str) -> str:
    """A data address, or nothing if the preview is gone or damaged."""
    preview = evaluation.previews.get(picture)
    pixels = cv2.imdecode(np.frombuffer(preview, np.uint8), cv2.IMREAD_COLOR) if preview else None
    if pixels is None:
        return ""
    jpeg = cv2.imencode(".jpg", Picture(pixels).reduced(_THUMBNAIL_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
