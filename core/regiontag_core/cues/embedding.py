"""The embedding cues: what a picture shows, by SigLIP 2 or by DINOv2."""

from abc import abstractmethod
from collections.abc import Sequence

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues import load_cue
from regiontag_core.cues.base import Cue, Evidence, Links
from regiontag_core.vision import dinov2, siglip
from regiontag_core.vision.embedding_vectors import COLOUR_BINS, CONTENT, cosines, likeness, to_bytes, to_unit
from regiontag_core.vision.jit import jit
from regiontag_core.vision.picture import Picture, resize
from regiontag_core.words.general import word_profiles

#: Beside DINOv2's class token. More of it finds scenes better, and objects worse.
MEAN_PATCH_WEIGHT = 0.5


def colours(rgb: np.ndarray) -> np.ndarray:
    """(192,) int8: the square roots of the pixels' hue, saturation and value histogram."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    return to_bytes(
        np.sqrt(cv2.calcHist([hsv], [0, 1, 2], None, COLOUR_BINS, [0, 180, 0, 256, 0, 256]).ravel())
    )


@jit()
def _products(probes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The exact (p, n) int32 dot products of int8 (p, d) with the first d columns of (n, D)."""
    products = np.empty((len(probes), len(vectors)), np.int32)
    for row in range(len(vectors)):
        vector = vectors[row]
        for column in range(len(probes)):
            probe = probes[column]
            total = np.int32(0)
            for axis in range(len(probe)):
                # The casts keep the sum in 32 bits, where it vectorises four times better.
                total = np.int32(total + np.int32(np.int32(probe[axis]) * np.int32(vector[axis])))
            products[column, row] = total
    return products


class Embedding(Cue):
    """Scores by the likeness of content alone. Colours and outlook only help to weigh tags.

    Nothing is learnt from the collection, so a similarity means the same in every collection.
    """

    #: As `likeness` takes it.
    floor: float

    @abstractmethod
    def outlooks(self, described: Arrays) -> np.ndarray:
        """(n, d) int8, from stacked descriptors."""

    def index(self, descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
        loaded = list(descriptors)
        described = {name: np.stack([each[name] for each in loaded]) for name in loaded[0]}
        vectors = np.hstack([described["content"], described["colours"], self.outlooks(described)])
        lengths = np.sqrt(np.square(vectors[:, CONTENT], dtype=np.int32).sum(axis=1))
        return {"vectors": vectors, "lengths": np.maximum(lengths, 1).astype(np.float32)}

    def probe(self, descriptor: Arrays, learnt: Arrays) -> Arrays:
        return self.index([descriptor], learnt)

    def scan(self, probes: Sequence[Arrays], shard: Arrays, learnt: Arrays) -> np.ndarray:
        products = _products(
            np.concatenate([each["vectors"][:, CONTENT] for each in probes]), shard["vectors"]
        )
        lengths = np.stack([each["lengths"] for each in probes]) * shard["lengths"]
        return likeness(products.astype(np.float32) / lengths, self.floor)

    def evidence(self, picture: Picture) -> Evidence:
        return Evidence()

    def links(self, query: Arrays, other: Arrays, learnt: Arrays) -> Links:
        return Links(
            float(likeness(cosines(query["content"][None], other["content"][None]), self.floor)[0, 0])
        )


def floor_of(cue: str) -> float:
    embedding = load_cue(cue)
    assert isinstance(embedding, Embedding)
    return embedding.floor


def vectors(indexed: Arrays) -> np.ndarray:
    """(n, D): the rows of a shard or a probe, as `embedding_vectors` lays them out."""
    return indexed["vectors"]


class Siglip(Embedding):
    floor = 0.45

    def describe(self, picture: Picture) -> Arrays:
        pixels = resize(picture.rgb, siglip.SIDE, siglip.SIDE)
        return {"content": to_bytes(siglip.embed_picture(pixels)), "colours": colours(pixels)}

    def describe_text(self, text: str) -> Arrays:
        """A descriptor that is searched for as a picture's is."""
        colourless = np.zeros(np.prod(COLOUR_BINS), np.int8)
        return {"content": to_bytes(siglip.embed_text(text)), "colours": colourless}

    def outlooks(self, described: Arrays) -> np.ndarray:
        return word_profiles(described["content"])


class Dino(Embedding):
    floor = -0.05

    def describe(self, picture: Picture) -> Arrays:
        pixels = dinov2.fit_to_grid(picture.rgb)
        final, middle = dinov2.tokens(pixels)
        content = np.concatenate([to_unit(final[0]), MEAN_PATCH_WEIGHT * to_unit(final[1:].mean(axis=0))])
        return {"content": to_bytes(content), "colours": colours(pixels), "look": to_bytes(middle[0])}

    def outlooks(self, described: Arrays) -> np.ndarray:
        """A middle layer's class token still holds the light and texture that later layers discard."""
        return described["look"]


SIGLIP, DINO = Siglip(), Dino()
