"""A photo's nearest references, and how much each one's tags should count."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regiontag_core.vision.embedding_vectors import COLOUR, CONTENT, OUTLOOK, cosines, likeness, to_unit

#: How many of the nearest references by embedding a photo gathers for tagging.
NEIGHBOURS = 200
#: From this strength on, keypoints surely show the same object or scene.
VERIFIED = 0.5
#: From this similarity on, two pictures are copies or frames of one burst.
NEAR_COPY = 0.95

#: How fast the second kernel falls with a difference in colours and in outlook. For content it is 1.
COLOUR_SHARPNESS, OUTLOOK_SHARPNESS = 0.4, 0.2
RIDGE = 0.1
#: So many references give half a centre: the mean of very few says more about them than about photos.
FEW_REFERENCES = 10


class Gathered(NamedTuple):
    """A query and k references. In `vectors` and `similarities` the query comes first."""

    #: (k,) ascending, so that the order in which references were found cannot change a bit.
    rows: np.ndarray
    #: (k,) of keypoint verification, from 0 (none) to 1.
    strength: np.ndarray
    #: (1 + k, D) int8, and the (1 + k, 1 + k) likeness of their content.
    vectors: np.ndarray
    similarities: np.ndarray

    @classmethod
    def of(
        cls, query: np.ndarray, rows: np.ndarray, vectors: np.ndarray, strength: np.ndarray, floor: float
    ) -> "Gathered":
        nodes = np.vstack([query, vectors])
        return cls(rows, strength, nodes, likeness(cosines(nodes[:, CONTENT], nodes[:, CONTENT]), floor))


@dataclass(frozen=True)
class Neighbourhood:
    """The first seven are (k,) arrays over references, most similar first."""

    rows: np.ndarray
    similarity: np.ndarray
    #: The similarity once what all the neighbours have in common is taken out.
    relative: np.ndarray
    #: The cosine of the outlooks.
    outlook: np.ndarray
    #: The reference's share in the vote, the same for every tag: by content alone, and with colours and
    #: outlook. It may be negative.
    weight: np.ndarray
    full_weight: np.ndarray
    strength: np.ndarray
    #: The rows that were kept from it: its own, and its near-copies' if it is held out.
    unseen: np.ndarray
    #: (768,): the photo's content, and what the neighbours' weights would make of theirs.
    content: np.ndarray
    expected: np.ndarray


def neighbourhood(
    found: Gathered, voters: np.ndarray, own_rows: np.ndarray, *, held_out: bool
) -> Neighbourhood:
    """Only `voters` (k,) get a weight; the others carry nothing but rejections.

    A `held_out` query loses its near-copies, which would make its tags look easier to find than a new
    photo's are.
    """
    similarity = found.similarities[0, 1:]
    order = np.argsort(-similarity, kind="stable")
    hidden = (similarity[order] >= NEAR_COPY) & held_out
    unseen, order = np.union1d(own_rows, found.rows[order[hidden]]), order[~hidden]
    nodes = np.r_[0, 1 + order]
    vectors, voting = found.vectors[nodes], np.r_[False, voters[order]]
    relative = centred(found.similarities[np.ix_(nodes, nodes)], voting)
    colours, outlooks = (cosines(vectors[:, part], vectors[:, part]) for part in (COLOUR, OUTLOOK))
    details = COLOUR_SHARPNESS * (colours - 1) + OUTLOOK_SHARPNESS * (centred(outlooks, voting, few=1) - 1)
    weight, full_weight = (ridge_weights(np.exp(relative - 1 + each), voting) for each in (0, details))
    # The weight that no neighbour gets goes to their mean.
    shares = weight + voting * (1 - weight.sum()) / max(voting.sum(), 1)
    return Neighbourhood(
        rows=found.rows[order].astype(np.int32),
        similarity=similarity[order],
        relative=relative[0, 1:].astype(np.float16),
        outlook=outlooks[0, 1:],
        weight=weight[1:],
        full_weight=full_weight[1:],
        strength=found.strength[order].astype(np.float32),
        unseen=unseen.astype(np.int32),
        content=vectors[0, CONTENT],
        expected=(shares @ to_unit(vectors[:, CONTENT])).astype(np.float16),
    )


def centred(products: np.ndarray, members: np.ndarray, few: float = FEW_REFERENCES) -> np.ndarray:
    """The (n, n) cosines of vectors, given by their `products`, about the mean of the `members` (n,)."""
    shares = members.astype(np.float32) / np.float32(members.sum() + few)
    towards = products @ shares
    about = products - towards - towards[:, None] + towards @ shares
    lengths = np.sqrt(np.maximum(about.diagonal(), 1e-6))
    return np.clip(about / np.outer(lengths, lengths), -1, 1)


def ridge_weights(kernel: np.ndarray, voting: np.ndarray) -> np.ndarray:
    """(n,) weights of kernel ridge regression at node 0, from the nodes that are `voting`: (K + λI)⁻¹ k.

    Unlike in a plain vote, references that resemble each other share one weight, so fifty shots of one
    scene do not outvote a nearer photo.
    """
    weights, among = np.zeros(len(kernel), np.float32), kernel[voting][:, voting]
    among[np.diag_indices_from(among)] += RIDGE
    weights[voting] = np.linalg.solve(among, kernel[0, voting])
    return weights
