"""What two installs must share to give the same results."""

from regiontag_core import __version__, layout
from regiontag_core.cues import CUES
from regiontag_core.ids import digest

#: Of every cue's version, and of each model's checksum and recipe.
_VERSIONS = digest([layout.index_name(cue) for cue in CUES], layout.TEXT, layout.FUSION_VERSION)
BUILD = f"{__version__}+{_VERSIONS[:8]}"
