"""Decides whether pictures are copies of a larger one, from the files themselves."""

import functools
from collections.abc import Callable

import numpy as np

from regiontag_core.media.frames import has_several_frames
from regiontag_core.media.images import decode_finely
from regiontag_core.store.inputs import Input
from regiontag_core.vision.difference import compare
from regiontag_core.vision.placement import Placement
from regiontag_workers.originals import Unusable, opened, preview
from regiontag_workers.task import Task, output_key
from regiontag_workers.verdicts import CLEARLY_DIFFERENT, Verdict, verdict_digest
from regiontag_workers.workspace import Workspace

#: Larger pictures are halved until they fit. An A4 page keeps 300 dpi.
_MOST_PIXELS = 16_500_000
#: Previews of copies differ more than their files do, since shrinking garbles small print.
_HOPELESS = 3.0


def verify(workspace: Workspace, task: Task) -> dict[str, str]:
    """Stores a verdict for each pair. A file that cannot be read gets none, and is tried by the next job."""
    workspace.make_room()
    larger, unusable = task.spec["larger"], {}
    files = {item: workspace.input(page, item) for item, page in task.layout["pages"].items()}
    original = functools.lru_cache(maxsize=2)(functools.partial(_original, workspace))
    for smaller in task.ids:
        guesses = [Placement(*each) for each in task.spec["placements"][smaller]]
        try:
            verdict = _best_verdict(workspace, original, (files[larger], files[smaller]), guesses)
        except Unusable as error:
            item, cause = error.args
            unusable[item] = cause
        else:
            workspace.store.put_json(output_key("verify", verdict_digest(larger, smaller, guesses)), verdict)
    return unusable


def _best_verdict(
    workspace: Workspace,
    original: Callable[[Input], np.ndarray | None],
    pair: tuple[Input, Input],
    guesses: list[Placement],
) -> Verdict:
    """Previews spare most pairs the reading of their files, but only the files can show a copy."""
    best = Verdict(CLEARLY_DIFFERENT)
    one, other = (preview(workspace, file).rgb for file in pair)
    for guess in guesses:
        if compare(one, other, guess, _HOPELESS).difference > _HOPELESS:
            continue
        first, second = map(original, pair)
        if first is None or second is None:
            break
        difference, coverage = compare(first, second, guess, CLEARLY_DIFFERENT)
        # A picture that is mirrored and upside down was only mirrored, top to bottom.
        turned = guess.quarter_turns % (2 if guess.mirrored else 4) > 0
        best = min(best, Verdict(round(difference, 4), turned, guess.mirrored, coverage))
        if best.is_copy:
            break
    return best


def _original(workspace: Workspace, file: Input) -> np.ndarray | None:
    """None for an animation or a file of several pages, whose first says nothing of the rest."""
    width, height = preview(workspace, file).original_size
    reduction = 1
    while width * height > _MOST_PIXELS * reduction**2:
        reduction *= 2
    with opened(workspace, file) as stream:
        return None if has_several_frames(stream) else decode_finely(stream, reduction).rgb
