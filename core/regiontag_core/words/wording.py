"""What the model is asked for a tag."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from regiontag_core.tag_names import LEVEL_SEPARATOR

#: The model reads 63 tokens, which are seldom more characters than this.
MAX_TEXT_LENGTH = 1000
#: In a vocabulary. Each takes about 40 ms to embed, once.
MAX_WORDS = 20_000


class Word(NamedTuple):
    """A tag whose name is evidence."""

    tag: str
    #: The mean of their embeddings stands for it.
    texts: tuple[str, ...]
    #: Whether the user listed it in the vocabulary, so that it needs no example.
    listed: bool = False


@dataclass(frozen=True)
class Wording:
    """All the words of a job."""

    words: list[Word]
    #: The starter tags that may be proposed, as the collection spells them, with their places in that list.
    starter: dict[str, int]

    @property
    def texts(self) -> list[str]:
        return sorted({text for word in self.words for text in word.texts})

    @property
    def listed(self) -> list[str]:
        return [word.tag for word in self.words if word.listed]


def texts_for(tag: str, means: str = "") -> tuple[str, ...]:
    """A branch is its leaf's context: "Pears|Conference" is no meeting."""
    *branches, leaf = re.sub("_+", " ", tag).lower().split(LEVEL_SEPARATOR)
    subject = means.lower().rstrip(".") or leaf
    with_context = subject if means or not branches else f"{leaf} {branches[-1]}"
    return with_context, f"this is a photo of {subject}."
