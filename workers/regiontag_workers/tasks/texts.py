"""Embeds texts. No other task loads the text tower."""

import numpy as np

from regiontag_core import layout
from regiontag_core.cues.embedding import SIGLIP
from regiontag_core.vision.siglip import embed_text
from regiontag_workers.task import ReadTask
from regiontag_workers.workspace import Workspace


def read(workspace: Workspace, task: ReadTask) -> None:
    for name, text in task.texts.items():
        if task.cue:
            workspace.put(layout.descriptor(task.cue), name, SIGLIP.describe_text(text))
        else:
            workspace.put(layout.TEXT, name, {"vector": embed_text(text).astype(np.float16)})
