"""Decodes each picture once, and stores its descriptors and its preview."""

from regiontag_core import layout
from regiontag_core.cues import CUES, load_cue
from regiontag_core.media.images import serves_as_original
from regiontag_core.vision.picture import Picture
from regiontag_workers.originals import decoded, isolated, preview
from regiontag_workers.task import ExtractTask, Original
from regiontag_workers.workspace import Workspace


def extract(workspace: Workspace, task: ExtractTask) -> None:
    # A photo that has a preview was described before, for another method or release.
    for_content = [CUES[cue].drawn_as == "embedding" for cue in task.cues]
    previewed = {
        each: each.preview for each in task.originals if each.page and each.preview and any(for_content)
    }
    pictures: dict[Original, Picture] = {}
    if all(for_content):
        workspace.fetch(list(previewed.values()))
        pictures = {
            each: small for each in previewed if serves_as_original(small := preview(workspace, each))
        }
    rest = [each for each in task.originals if each not in pictures]
    workspace.fetch([each.stored for each in rest if each.stored and each.stored.length])
    for original in rest:
        with isolated(workspace, original):
            try:
                pictures[original] = decoded(workspace, original)
            except OSError:
                if original not in previewed:
                    raise
                pictures[original] = preview(workspace, original)
    try:
        _describe(workspace, task, pictures)
    except Exception:  # One at a time shows whose fault it is.
        for original, picture in pictures.items():
            with isolated(workspace, original):
                _describe(workspace, task, {original: picture})


def _describe(workspace: Workspace, task: ExtractTask, pictures: dict[Original, Picture]) -> None:
    described = {cue: load_cue(cue).describe_batch(list(pictures.values())) for cue in task.cues}
    for place, original in enumerate(pictures):
        for cue, descriptors in described.items():
            workspace.put(layout.descriptor(cue), original.id, descriptors[place])
        if task.retried:
            workspace.pack.note(layout.FAILURE, original.id, "")
