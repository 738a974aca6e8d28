"""Decides whether pictures are copies of a larger one, from the files themselves."""

import functools

import numpy as np

from regiontag_core.errors import UnreadableFile
from regiontag_core.media.frames import has_several_frames
from regiontag_core.media.identity import content_id
from regiontag_core.media.images import decode_finely
from regiontag_core.vision.difference import CLEARLY_DIFFERENT, Comparison, compare
from regiontag_core.vision.placement import Placement
from regiontag_workers.task import Task, output_key
from regiontag_workers.tasks.files import changed
from regiontag_workers.verdicts import Verdict, verdict_digest
from regiontag_workers.workspace import Workspace

#: Larger pictures are halved until they fit. An A4 page keeps 300 dpi.
_MOST_PIXELS = 16_500_000


class _Unreadable(Exception):
    """Its arguments are the item and the cause."""


def verify(workspace: Workspace, task: Task) -> dict[str, str]:
    """Stores a verdict for each pair. A file that cannot be read gets none, and is tried by the next job."""
    workspace.make_room()
    larger, unusable = task.spec["larger"], dict[str, str]()
    original = functools.lru_cache(maxsize=2)(functools.partial(_original, workspace, task))
    for smaller in task.ids:
        guesses = [Placement(*each) for each in task.spec["placements"][smaller]]
        # The previews spare most pairs the reading of their files, but cannot show that they are copies.
        previews = workspace.preview(larger).rgb, workspace.preview(smaller).rgb
        rough = [compare(*previews, guess) for guess in guesses]
        verdict = Verdict(min(each.difference for each in rough))
        try:
            for hopeful in (each for each in rough if each.difference <= CLEARLY_DIFFERENT):
                first, second = original(larger), original(smaller)
                if first is None or second is None:
                    verdict = Verdict(CLEARLY_DIFFERENT)
                    break
                verdict = _verdict(compare(first, second, hopeful.placement))
                if verdict.is_copy:
                    break
        except _Unreadable as error:
            unusable.update([error.args])
        else:
            workspace.store.put_json(output_key("verify", verdict_digest(larger, smaller, guesses)), verdict)
    return unusable


def _verdict(comparison: Comparison) -> Verdict:
    placement = comparison.placement
    # A picture that is upside down and mirrored was only mirrored, top to bottom.
    turned = placement.quarter_turns % (2 if placement.mirrored else 4) > 0
    return Verdict(round(comparison.difference, 4), turned, placement.mirrored, comparison.coverage)


def _original(workspace: Workspace, task: Task, item: str) -> np.ndarray | None:
    """None for an animation or a file of several pages, whose first says nothing of the rest."""
    file = workspace.input(task.layout["pages"][item], item)
    width, height = workspace.preview(item).original_size
    reduction = 1
    while width * height > _MOST_PIXELS * reduction**2:
        reduction *= 2
    try:
        with workspace.open(file) as stream:
            if content_id(stream) != item:
                raise changed(workspace.store, file)
            return None if has_several_frames(stream) else decode_finely(stream, reduction).rgb
    except OSError as error:
        raise _Unreadable(item, f"cannot be read: {error.strerror or error}") from None
    except UnreadableFile as error:
        raise _Unreadable(item, str(error)) from None
