"""Named arrays: the form of every descriptor, index shard and fitted model."""

from collections.abc import Sequence

import numpy as np
import safetensors.numpy

Arrays = dict[str, np.ndarray]


def stack_ragged(descriptors: Sequence[Arrays], names: Sequence[str]) -> Arrays:
    """Joins the named arrays, which have a row for each region of a picture.

    Picture i owns rows `offsets[i]:offsets[i + 1]` of each result.
    """
    stacked = {name: np.concatenate([each[name] for each in descriptors]) for name in names}
    stacked["offsets"] = np.cumsum([0, *(len(each[names[0]]) for each in descriptors)], dtype=np.int64)
    return stacked


def to_safetensors(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest scores, best first. A tie goes to the earlier place."""
    places = np.arange(len(scores))
    if count < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return places[np.argsort(-scores[places], kind="stable")[:count]]
