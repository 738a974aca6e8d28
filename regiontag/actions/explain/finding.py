"""From a path to the picture to draw: the original if it is there, else what the collection keeps of it."""

import io
from dataclasses import dataclass

from regiontag.actions.explain.layers import Viewed
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File
from regiontag.catalogue.scanning.inspecting import read_queries
from regiontag.records import Annotation, Hit
from regiontag_core import layout, sources
from regiontag_core.errors import RegiontagError, UnreadableFile
from regiontag_core.media.images import decode_picture

_NO_SHOT = "no shot of {} covers {:g} s; it ends at {:.1f} s"


@dataclass(frozen=True)
class Found:
    path: str
    viewed: Viewed
    #: A shot's start and end.
    times: tuple[float, float] | None = None
    is_preview: bool = False

    @property
    def name(self) -> str:
        shot = " {:.1f}-{:.1f} s".format(*self.times) if self.times else ""
        return sources.split(self.path)[1] + shot + " (preview)" * self.is_preview


def identify(catalogue: Catalogue | None, path: str) -> File:
    if sources.file_status(path):
        files, failures = read_queries([path])
        if failures:
            raise RegiontagError(f"{path}: {failures[0].cause}")
        return files[0]
    if catalogue and (file := catalogue.files.get(path)) and file.item:
        return file
    raise RegiontagError(f"{path} is not a file, and not a picture of the collection")


def find(catalogue: Catalogue | None, path: str, file: File, at: float) -> Found:
    """`at` picks a video's shot."""
    try:
        return _shot(catalogue, path, file, at) if file.kind == "video" else _photo(catalogue, path, file)
    except UnreadableFile as error:
        raise UnreadableFile(f"{path}: {error}") from error


def find_recorded(catalogue: Catalogue, record: Annotation | Hit) -> Found:
    """The very picture that a job saw, even if its file has changed since."""
    if record.start is not None and record.end is not None:
        return _preview(catalogue, record.path, record.picture, (record.start, record.end))
    known = catalogue.files.get(record.path) or File()
    if known.item == record.picture and sources.file_status(record.path) == (known.size, known.modified):
        return find(catalogue, record.path, known, 0)
    return _preview(catalogue, record.path, record.picture)


def _photo(catalogue: Catalogue | None, path: str, file: File) -> Found:
    if catalogue and not sources.file_status(path):
        return _preview(catalogue, path, file.lead)
    with sources.open_original(path) as stream:
        return Found(path, Viewed(decode_picture(stream), catalogue.packs if catalogue else None, file.item))


def _preview(
    catalogue: Catalogue, path: str, picture: str, times: tuple[float, float] | None = None
) -> Found:
    """A shot's keyframe is kept in a larger size too."""
    keyframe = catalogue.packs.read(layout.KEYFRAME, picture) if times else None
    if not (jpeg := keyframe or catalogue.packs.read(layout.PREVIEW, picture)):
        raise RegiontagError(f"{path} is missing or has changed, and there is no preview of it")
    return Found(
        path,
        Viewed(decode_picture(io.BytesIO(jpeg)), catalogue.packs, picture),
        times,
        is_preview=not keyframe,
    )


def _shot(catalogue: Catalogue | None, path: str, file: File, at: float) -> Found:
    if not catalogue or not (shots := catalogue.shots([file.item]).get(file.item)):
        return _scanned_shot(path, at)
    for shot in shots:
        if at < shot.end:
            # Keyframes are spread evenly over their shot.
            place = int(len(shot.keyframes) * (at - shot.start) / (shot.end - shot.start))
            return _preview(catalogue, path, shot.keyframes[place], (shot.start, shot.end))
    raise RegiontagError(_NO_SHOT.format(path, at, shots[-1].end))


def _scanned_shot(path: str, at: float) -> Found:
    """Decodes only the part around `at`, so a very long shot is given as far as that part shows it."""
    from regiontag_core.media.shots import join_windows
    from regiontag_core.media.video import probe_video, scan_window

    with sources.open_original(path) as stream:
        info = probe_video(stream)
        for start in (max(0.0, min(at, info.duration) - info.window), 0.0):
            stream.seek(0)
            scan = scan_window(stream, start, at + info.window)
            if (scan.keyframes and scan.keyframes[0][0] <= at) or not start:
                break
    pictures = dict(scan.keyframes)
    for shot in join_windows(scan.cuts, list(pictures), scan.end):
        if at < shot.end:
            nearest = min(shot.keyframes, key=lambda time: abs(time - at))
            return Found(path, Viewed(pictures[nearest]), (max(shot.start, start), shot.end))
    raise RegiontagError(_NO_SHOT.format(path, at, scan.end))
