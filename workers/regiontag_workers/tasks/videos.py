"""Splits a video into shots, a window of time a task."""

import io
from typing import BinaryIO

import numpy as np

from regiontag_core.media.images import encode_keyframe
from regiontag_core.media.video import probe_video, scan_window, survey_video
from regiontag_core.media.video_clock import Landmark
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.inputs import keyframe_id, video_key
from regiontag_workers.task import Task
from regiontag_workers.tasks.files import changed, isolated
from regiontag_workers.workspace import Workspace

# Half a minute's reading from a slow network drive.
_SURVEY_BYTES = 1 << 28


def probe(workspace: Workspace, task: Task) -> dict[str, str]:
    """A long video that has to be surveyed takes several of these tasks. The last one stores its "info"."""
    (item,) = task.ids
    unusable: dict[str, str] = {}
    with isolated(workspace.store, item, unusable), _open(workspace, task) as stream:
        landmarks, finished = survey_video(stream, _landmarks(workspace, item), _SURVEY_BYTES)
        if landmarks:
            workspace.store.put_json(video_key(item, "landmarks"), landmarks)
        if finished:
            workspace.store.put_json(video_key(item, "info"), probe_video(stream, landmarks)._asdict())
    return unusable


def shots(workspace: Workspace, task: Task) -> dict[str, str]:
    (item,) = task.ids
    unusable: dict[str, str] = {}
    with isolated(workspace.store, item, unusable), _open(workspace, task) as stream:
        scan = scan_window(stream, task.spec["start"], task.spec["end"], _landmarks(workspace, item))
        for time, picture in scan.keyframes:
            jpeg = np.frombuffer(encode_keyframe(picture), np.uint8)
            workspace.put(fanned(layout.KEYFRAMES, keyframe_id(item, time)), {"jpeg": jpeg})
        window = {"cuts": scan.cuts, "keyframes": [time for time, _ in scan.keyframes], "end": scan.end}
        workspace.store.put_json(video_key(item, task.spec["window"]), window)
    return unusable


def _landmarks(workspace: Workspace, item: str) -> list[Landmark]:
    return [Landmark(*row) for row in workspace.store.find_json(video_key(item, "landmarks")) or ()]


def _open(workspace: Workspace, task: Task) -> BinaryIO:
    """Hashing the whole video again for each window would cost more than decoding it."""
    file = workspace.input(task.layout["page"], task.ids[0])
    stream = workspace.open(file)
    if stream.seek(0, io.SEEK_END) != file.size:
        stream.close()
        raise changed(workspace.store, file)
    stream.seek(0)
    return stream
