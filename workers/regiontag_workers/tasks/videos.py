"""Splits a video into shots, a window of time a task."""

from regiontag_core import layout
from regiontag_core.encoding import from_json, to_json
from regiontag_core.ids import item_of, keyframe_id
from regiontag_core.media.images import encode_keyframe
from regiontag_core.media.video import probe_video, scan_window, survey_video
from regiontag_core.media.video_clock import Landmark
from regiontag_workers.originals import as_added, isolated
from regiontag_workers.task import ProbeTask, ShotsTask
from regiontag_workers.workspace import Workspace

# Half a minute's reading from a slow network drive.
_SURVEY_BYTES = 1 << 28


def probe(workspace: Workspace, task: ProbeTask) -> None:
    """A long video that has to be surveyed takes several of these tasks. The last one notes its lengths."""
    (video,) = task.originals
    with isolated(workspace, video), as_added(workspace, video) as stream:
        landmarks, finished = survey_video(stream, _landmarks(workspace, task), _SURVEY_BYTES)
        if landmarks:
            workspace.pack.add(layout.LANDMARKS, video.id, to_json(landmarks).encode())
        if finished:
            workspace.pack.note(layout.LENGTHS, video.id, probe_video(stream, landmarks))


def shots(workspace: Workspace, task: ShotsTask) -> None:
    (video,) = task.originals
    with isolated(workspace, video), as_added(workspace, video) as stream:
        scan = scan_window(stream, task.start, task.end, _landmarks(workspace, task))
        for time, picture in scan.keyframes:
            workspace.pack.add(
                layout.KEYFRAME, keyframe_id(item_of(video.id), time), encode_keyframe(picture)
            )
        window = layout.Window(scan.cuts, [time for time, _ in scan.keyframes], scan.end)
        workspace.pack.note(layout.window(task.window), video.id, window)


def _landmarks(workspace: Workspace, task: ProbeTask) -> list[Landmark]:
    return from_json(workspace.read(task.landmarks), list[Landmark]) if task.landmarks else []
