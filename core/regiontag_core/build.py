"""What two installs must share to give the same results."""

from regiontag_core import __version__, layout
from regiontag_core.cues import CUES
from regiontag_core.ids import digest

#: The release, and a digest of every cue's version and of the model's checksum and recipe.
BUILD = f"{__version__}+{digest([layout.cue_name(cue) for cue in CUES], layout.FUSION_VERSION)[:8]}"
