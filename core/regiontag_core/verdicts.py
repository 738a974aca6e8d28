"""What was found when two pictures were compared as possible duplicates."""

from dataclasses import dataclass
from typing import NamedTuple

from regiontag_core.ids import ItemId
from regiontag_core.layout import DECODING_VERSION
from regiontag_core.store.packs import Note

#: Raise when candidates or verdicts change, so that stored ones are not used.
COPIES_VERSION = 1
#: A difference up to 1 is a copy's, and two rough copies can differ a little more. Measuring stops here.
CLEARLY_DIFFERENT = 2.0


class Verdict(NamedTuple):
    """Of a second picture against a first."""

    #: The worst spot's error, as a multiple of what a copy may have there.
    difference: float
    turned: bool = False
    mirrored: bool = False
    #: The second's field of view over the first's: exactly 1 unless one is a crop of the other.
    coverage: float = 1.0

    @property
    def is_copy(self) -> bool:
        return self.difference <= 1

    def reversed(self) -> "Verdict":
        return self._replace(coverage=1 / self.coverage)


@dataclass(frozen=True)
class Compared:
    """What `duplicates` found for a photo."""

    width: int
    height: int
    #: On the smaller photos that it was compared with.
    verdicts: dict[ItemId, Verdict]


#: Each is named by a digest of its pair and the placements that were tried.
VERDICT = Note(f"verdict/v{DECODING_VERSION}.{COPIES_VERSION}", Verdict)
