"""Decodes each picture once, and stores its descriptors and its preview."""

from regiontag_core import layout
from regiontag_core.cues import load_cue, models_of
from regiontag_core.models.sharing import obtain_model
from regiontag_core.vision.picture import Picture
from regiontag_workers.originals import decoded, isolated
from regiontag_workers.task import ExtractTask, Original
from regiontag_workers.workspace import Workspace


def extract(workspace: Workspace, task: ExtractTask) -> None:
    for model in models_of(task.cues):
        obtain_model(workspace.store, model)
    workspace.fetch([each.stored for each in task.originals if each.stored and each.stored.length])
    pictures: dict[Original, Picture] = {}
    for original in task.originals:
        with isolated(workspace, original):
            pictures[original] = decoded(workspace, original)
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
