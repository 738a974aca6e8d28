"""The embedding cue: what a picture shows, by DINOv2's class token and its mean patch token."""

from collections.abc import Sequence

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.cues.base import Cue, Evidence, Links
from regiontag_core.vision.dinov2 import fit_to_grid, tokens
from regiontag_core.vision.embedding_vectors import COLOUR_BINS, CONTENT, to_bytes, to_unit
from regiontag_core.vision.jit import jit
from regiontag_core.vision.picture import Picture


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
    """Scores by the cosine of content alone. Look and colours only help to weigh neighbours.

    Nothing is learnt from the collection, so a similarity means the same in every collection.
    """

    def describe(self, picture: Picture) -> Arrays:
        pixels = fit_to_grid(picture.rgb)
        final, middle = tokens(pixels)
        pooled = np.stack([final[0], final[1:].mean(axis=0)])
        return {"tokens": to_bytes(pooled), "look": to_bytes(middle[0]), "colours": colours(pixels)}

    def index(self, descriptors: Sequence[Arrays], learnt: Arrays) -> Arrays:
        vectors = np.stack([_row(each) for each in descriptors])
        lengths = np.sqrt(np.square(vectors[:, CONTENT], dtype=np.int32).sum(axis=1))
        return {"vectors": vectors, "lengths": np.maximum(lengths, 1).astype(np.float32)}

    def probe(self, descriptor: Arrays, learnt: Arrays) -> Arrays:
        return self.index([descriptor], learnt)

    def scan(self, probes: Sequence[Arrays], shard: Arrays, learnt: Arrays) -> np.ndarray:
        products = _products(
            np.concatenate([each["vectors"][:, CONTENT] for each in probes]), shard["vectors"]
        )
        lengths = np.stack([each["lengths"] for each in probes]) * shard["lengths"]
        return products.astype(np.float32) / lengths

    def evidence(self, picture: Picture) -> Evidence:
        return Evidence()

    def links(self, query: Arrays, other: Arrays, learnt: Arrays) -> Links:
        return Links(float(self.scan([self.probe(query, learnt)], self.index([other], learnt), learnt)[0, 0]))


def vectors(indexed: Arrays) -> np.ndarray:
    """(n, D): the rows of a shard or a probe, as `embedding_vectors` lays them out."""
    return indexed["vectors"]


def _row(descriptor: Arrays) -> np.ndarray:
    content = to_bytes(to_unit(descriptor["tokens"]).ravel())
    return np.concatenate([content, descriptor["look"], descriptor["colours"]])


EMBEDDING = Embedding()
