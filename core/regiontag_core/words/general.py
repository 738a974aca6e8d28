"""The starter vocabulary's vectors, against which any other text's fit to a picture is judged."""

import functools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from regiontag_core.tag_names import branches_of
from regiontag_core.vision.embedding_vectors import cosines, to_bytes
from regiontag_core.vision.siglip import WIDTH, embed_text
from regiontag_core.words.starter import GENERAL_WORDS, starter_tags
from regiontag_core.words.wording import texts_for

#: Turns a picture's cosines to texts into logits. It is near the model's own scale, 113.
SHARPNESS = 100
#: An animal that is really there, such as a child's dog, fits nearly as well as the person.
_BESIDE_A_PERSON = 1.0


def name_vector(embedded: Iterable[np.ndarray]) -> np.ndarray:
    """(768,) int8, from the embeddings of a tag's texts."""
    return to_bytes(np.array(list(embedded), np.float32).sum(axis=0))


def build(weights: Path) -> bytes:
    """The text tower has been built from the weights already."""
    embed_text("")  # One thread loads it.
    with ThreadPoolExecutor(4) as threads:
        texts = [texts_for(tag, means) for tag, means in starter_tags().items()]
        return np.stack(list(threads.map(lambda own: name_vector(map(embed_text, own)), texts))).tobytes()


@functools.cache
def general_vectors() -> np.ndarray:
    """(words, 768) int8, in the order of `starter_tags`."""
    return np.fromfile(GENERAL_WORDS.file(), np.int8).reshape(-1, WIDTH)


@functools.cache
def _branch_names() -> np.ndarray:
    """(words,): each one's branch."""
    return np.array([branches_of(tag)[0] for tag in starter_tags()])


@functools.cache
def starter_branches() -> np.ndarray:
    """(words,): the number of each one's branch."""
    return np.unique(_branch_names(), return_inverse=True)[1]


def mistakes_a_person(fits: np.ndarray) -> np.ndarray:
    """(words,): the animals that a picture fits less than a person. A slip there would be an insult."""
    branches = _branch_names()
    person = fits[(branches == "Portraits") | (branches == "Activities")].max()
    return (branches == "Animals") & (fits < person - _BESIDE_A_PERSON)


def general_fits(contents: np.ndarray) -> np.ndarray:
    """(n, words) logits, for pictures (n, 768)."""
    return SHARPNESS * cosines(contents, general_vectors())


def general_level(contents: np.ndarray) -> np.ndarray:
    """(n,): a soft maximum of those."""
    return np.logaddexp.reduce(general_fits(contents), axis=1)


def word_profiles(contents: np.ndarray) -> np.ndarray:
    """(n, words) int8: roots of each picture's shares of the words, so that a cosine is their overlap."""
    return to_bytes(np.exp(general_fits(contents) / 4))
