"""Decides whether pictures are copies of a larger one, from the files themselves."""

import functools
from collections.abc import Callable

import numpy as np

from regiontag_core.ids import digest
from regiontag_core.media.frames import has_several_frames
from regiontag_core.media.images import decode_finely
from regiontag_core.verdicts import CLEARLY_DIFFERENT, VERDICT, Verdict
from regiontag_core.vision.difference import compare
from regiontag_core.vision.placement import Placement
from regiontag_workers.originals import as_added, isolated, preview
from regiontag_workers.task import Original, VerifyTask
from regiontag_workers.workspace import Workspace

#: Larger pictures are halved until they fit. An A4 page keeps 300 dpi.
_MOST_PIXELS = 16_500_000
#: Previews of copies differ more than their files do, since shrinking garbles small print.
_HOPELESS = 3.0


def verify(workspace: Workspace, task: VerifyTask) -> None:
    """Notes a verdict for each pair. A file that cannot be read gets none, and is tried by the next job."""
    workspace.make_room()
    pixels = functools.lru_cache(maxsize=2)(functools.partial(_pixels, workspace))
    for smaller in task.originals:
        pair = task.pairs[smaller.id]
        verdict = _best_verdict(
            workspace, pixels, (task.larger, smaller), [Placement(*each) for each in pair.placements]
        )
        if workspace.unusable.keys().isdisjoint((task.larger.id, smaller.id)):
            workspace.pack.note(VERDICT, digest(pair), verdict)


def _best_verdict(
    workspace: Workspace,
    pixels: Callable[[Original], np.ndarray | None],
    pair: tuple[Original, Original],
    guesses: list[Placement],
) -> Verdict:
    """Previews spare most pairs the reading of their files, but only the files can show a copy."""
    best = Verdict(CLEARLY_DIFFERENT)
    one, other = (preview(workspace, file).rgb for file in pair)
    for guess in guesses:
        if compare(one, other, guess, _HOPELESS).difference > _HOPELESS:
            continue
        first, second = map(pixels, pair)
        if first is None or second is None:
            break
        difference, coverage = compare(first, second, guess, CLEARLY_DIFFERENT)
        # A picture that is mirrored and upside down was only mirrored, top to bottom.
        turned = guess.quarter_turns % (2 if guess.mirrored else 4) > 0
        best = min(best, Verdict(round(difference, 4), turned, guess.mirrored, coverage))
        if best.is_copy:
            break
    return best


def _pixels(workspace: Workspace, file: Original) -> np.ndarray | None:
    """None if it cannot be read, or has several frames or pages, whose first says nothing of the rest."""
    width, height = preview(workspace, file).original_size
    reduction = 1
    while width * height > _MOST_PIXELS * reduction**2:
        reduction *= 2
    with isolated(workspace, file, for_good=False), as_added(workspace, file) as stream:
        return None if has_several_frames(stream) else decode_finely(stream, reduction).rgb
    return None
