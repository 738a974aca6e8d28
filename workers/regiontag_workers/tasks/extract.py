"""Decodes each picture once, and stores its descriptors and its preview."""

import io

from regiontag_core.cues import load_cue
from regiontag_core.errors import MissingObject
from regiontag_core.media.images import decode_picture, encode_preview
from regiontag_core.store import layout
from regiontag_core.store.base import fanned
from regiontag_core.store.inputs import video_keys
from regiontag_core.store.models import obtain_model
from regiontag_core.vision.picture import Picture
from regiontag_workers.originals import as_added
from regiontag_workers.task import Task
from regiontag_workers.tasks.files import isolated
from regiontag_workers.workspace import Workspace


def extract(workspace: Workspace, task: Task) -> dict[str, str]:
    store, names = workspace.store, task.spec["cues"]
    if "embedding" in names:
        obtain_model(store)
    cues = {name: load_cue(name) for name in names}
    unusable: dict[str, str] = {}
    for unit in task.ids:
        # The last descriptor is written last, so a task that is sent again skips what it finished.
        if task.layout.get("again") and store.exists(fanned(layout.descriptors(names[-1]), unit)):
            continue
        with isolated(store, unit, unusable):
            picture = (
                _keyframe(workspace, task, unit) if "video" in task.layout else _photo(workspace, task, unit)
            )
            store.put(fanned(layout.PREVIEWS, unit), encode_preview(picture))
            for name, cue in cues.items():
                workspace.put(fanned(layout.descriptors(name), unit), cue.describe(picture))
    return unusable


def _photo(workspace: Workspace, task: Task, unit: str) -> Picture:
    file = workspace.input(task.layout["page"], unit)
    with as_added(workspace, file) as stream:
        return decode_picture(stream, file.box)


def _keyframe(workspace: Workspace, task: Task, unit: str) -> Picture:
    try:
        jpeg = workspace.store.get_arrays(fanned(layout.KEYFRAMES, unit))["jpeg"]
    except MissingObject:  # Only splitting the video again brings it back.
        workspace.store.delete(video_keys(workspace.store, task.layout["video"]))
        raise
    return decode_picture(io.BytesIO(jpeg.tobytes()))
