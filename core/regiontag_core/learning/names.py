"""How well each tag's name fits a photo, the collection, and the tag's own examples.

A *fit* is the cosine between a picture and a name, as a logit. Tags are numbered as in `Labels`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regiontag_core.learning.labels import Labels
from regiontag_core.learning.logistic import sigmoid
from regiontag_core.vision.embedding_vectors import cosines
from regiontag_core.words.general import SHARPNESS, general_level

#: So many of a tag's examples show whether its name describes them.
EXAMPLES = 16
#: A name's median and spread over any photos, which count as this many photos of the collection.
USUAL_MEDIAN, USUAL_SPREAD, USUAL_PHOTOS = 2.0, 1.8, 20
_TAGS_AT_ONCE = 512


@dataclass(frozen=True)
class Names:
    #: (tags, 768) int8.
    vectors: np.ndarray
    #: (tags,): whether the user's vocabulary has it, and its place among the starter tags or else -1.
    listed: np.ndarray
    starter: np.ndarray
    #: (tags,): of its fits to the collection.
    median: np.ndarray
    spread: np.ndarray
    #: (tags, EXAMPLES): rows of its examples or else -1, its fits to them, and their `general_level`.
    examples: np.ndarray
    example_fits: np.ndarray
    example_levels: np.ndarray

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        listed: np.ndarray,
        starter: np.ndarray,
        labels: Labels,
        sample: np.ndarray,
        contents: Callable[[np.ndarray], np.ndarray],
    ) -> "Names":
        """`sample` (n, 768) stands for the collection, and `contents` gives the same for ascending rows."""
        examples = labels.first_carriers(EXAMPLES)
        median, spread = np.zeros((2, len(vectors)), np.float32)
        fits, levels = np.zeros((2, *examples.shape), np.float32)
        own = len(sample) / (len(sample) + USUAL_PHOTOS)
        for tags in np.array_split(np.arange(len(vectors)), 1 + len(vectors) // _TAGS_AT_ONCE):
            usual = SHARPNESS * cosines(sample, vectors[tags]) if own else np.zeros((1, len(tags)))
            middle = np.median(usual, axis=0)
            median[tags] = own * middle + (1 - own) * USUAL_MEDIAN
            spread[tags] = own * 1.48 * np.median(np.abs(usual - middle), axis=0) + (1 - own) * USUAL_SPREAD
            if len(rows := np.setdiff1d(examples[tags], -1)):
                shown, places = contents(rows), rows.searchsorted(examples[tags])
                fits[tags] = SHARPNESS * np.take_along_axis(cosines(vectors[tags], shown), places, axis=1)
                levels[tags] = general_level(shown)[places]
        return cls(vectors, listed, starter, median, spread, examples, fits, levels)

    def fits(self, content: np.ndarray) -> np.ndarray:
        """(tags,) for one picture."""
        return SHARPNESS * cosines(content[None], self.vectors)[0]

    def on_examples(self, tags: np.ndarray, unseen: np.ndarray) -> dict[str, np.ndarray]:
        """Means over each tag's examples, but for the `unseen` rows. They are 0 where there is none."""
        rows, fits = self.examples[tags], self.example_fits[tags]
        seen = (rows >= 0) & (rows[:, :, None] != unseen).all(axis=2)
        shares = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        standing = (fits - self.median[tags, None]) / self.spread[tags, None]
        columns = {
            "examples_fit": fits,
            "examples_standing": standing,
            "examples_rank": sigmoid(1.7 * standing),
            "examples_lead": fits - self.example_levels[tags],
        }
        return {name: (values * shares).sum(axis=1) for name, values in columns.items()}
