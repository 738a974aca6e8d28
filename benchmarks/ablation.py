"""What each step of `auto` earns on tagged photos alone, and what the papers' cues would add.

The built-in weights are those fitted without Corel's photos.
"""

import argparse
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import logit

from benchmarks.embedded import Photos, neighbourhoods, read_picture, tag_model
from benchmarks.tag_weights import fitted
from regiontag.actions.evaluate import measures
from regiontag_core.cues import load_cue
from regiontag_core.cues.embedding import floor_of
from regiontag_core.learning.logistic import fit_logistic
from regiontag_core.learning.neighbourhood import Gathered
from regiontag_core.learning.ranking import RERANKED, rank_hits, tail_scores
from regiontag_core.methods import CONFIDENT

VOTERS, TEMPERATURE = 20, 0.07  # as in peers/dinov2_script.py
CHUNK = 500  # Per-tag figures depend on the number of queries; the published split has this many.


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{each:.1f}" if isinstance(each, float) else str(each) for each in cells) + " |")


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def tag_figures(ranked: Sequence[Sequence[str]], truth: Sequence[Sequence[str]]) -> list[float]:
    """Per-tag F1 at 5 tags, the share of tags recalled, and paper 1's F, in percent, averaged over chunks."""
    figures = []
    chunks = len(truth) // CHUNK
    for start in range(chunks):
        truths, rankings = truth[start::chunks], [tags[:5] for tags in ranked[start::chunks]]
        carried, proposed, right = np.transpose(list(measures.tag_counts(truths, rankings).values()))
        per_tag = measures.f_measure(np.mean(right / np.maximum(proposed, 1)), np.mean(right / carried))
        paper = measures.f_measure(*measures.paper_precision_recall(truths, rankings))
        figures.append([per_tag, np.mean(right > 0), paper])
    return (100 * np.mean(figures, axis=0)).tolist()


def vote(rows: np.ndarray, weights: np.ndarray, references: Photos) -> list[str]:
    votes: Counter[str] = Counter()
    for reference, weight in zip(rows, weights.tolist(), strict=True):
        votes.update(dict.fromkeys(references.tags[reference], weight))
    return [tag for tag, _ in votes.most_common()]


def tagged_corel5k() -> Photos:
    photos = Photos.of("corel5k")
    return photos[photos.is_tagged]


def tagging_steps() -> None:
    photos, weights = tagged_corel5k(), fitted("corel5k")["embedding"]
    asked = np.random.default_rng(2).permutation(len(photos)) < 2 * CHUNK
    queries, references = photos[asked], photos[~asked]
    around = neighbourhoods(queries, references)
    header("Step", "Per-tag F1", "Tags recalled, %", "Paper 1's F", "Calibration error")
    for step, weigh in {
        "Plain vote": lambda each: (
            np.exp(each.similarity / TEMPERATURE) * (np.arange(len(each.rows)) < VOTERS)
        ),
        "+ kernel ridge weights": lambda each: each.weight,
        "+ colours and outlook": lambda each: each.full_weight,
    }.items():
        row(
            step,
            *tag_figures([vote(each.rows, weigh(each), references) for each in around], queries.tags),
            "",
        )
    for step, (named, fit) in {
        "+ built-in tag model": (False, False),
        "+ fitting to the collection": (False, True),
        "+ the tags' names (`auto`)": (True, True),
    }.items():
        model = tag_model(references, weights, photos.vectors[:1024], named=named, fit=fit)
        proposed = list(map(model.propose, around))
        pairs = zip(proposed, queries.tags, strict=True)
        scores, right = np.transpose(
            [(each.score, each.tag in own) for tags, own in pairs for each in tags if each.score >= CONFIDENT]
        )
        ranked = [[each.tag for each in tags] for tags in proposed]
        row(step, *tag_figures(ranked, queries.tags), f"{measures.calibration_error(scores, right):.3f}")


def papers_cues() -> None:
    """Each cue's vote among the neighbours is one more feature, weighted to suit the very photos scored."""
    photos = tagged_corel5k()
    photos = photos[np.random.default_rng(0).permutation(len(photos))[: 2 * CHUNK]]
    model = tag_model(photos, fitted("corel5k")["embedding"], photos.vectors, named=False, fit=True)
    around = neighbourhoods(photos, photos, held_out=True)
    proposed = list(map(model.propose, around))
    right = np.array(
        [each.tag in own for tags, own in zip(proposed, photos.tags, strict=True) for each in tags]
    )
    odds = [logit(np.clip([each.score for each in tags], 1e-9, 1 - 1e-9)) for tags in proposed]
    plain = [np.column_stack([np.ones(len(each)), each]) for each in odds]

    def with_votes(name: str) -> list[np.ndarray]:
        cue = load_cue(name)
        described = [cue.describe(read_picture(path)) for path in photos.paths]
        learnt = cue.learn(described, len(described))
        scanned = cue.scan(
            [cue.probe(each, learnt) for each in described], cue.index(described, learnt), learnt
        )
        features = []
        for scores, near, tags, own in zip(scanned, around, proposed, plain, strict=True):
            weights = np.exp((scores[near.rows] - scores.mean()) / (scores.std() + 1e-9))
            carries = np.array([[each.tag in photos.tags[place] for place in near.rows] for each in tags])
            # The cue's vote alone, and as a tie-break between neighbours of similar content.
            shares = [
                carries @ each / each.sum()
                for each in (weights, weights * np.exp(near.similarity / TEMPERATURE))
            ]
            features.append(np.column_stack([own, *np.sqrt(shares)]))
        return features

    header("Cues", "Per-tag F1", "Tags recalled, %", "Paper 1's F")
    for cues, features in {
        "Embedding": plain,
        "+ texture areas": with_votes("texture"),
        "+ significant regions": with_votes("regions"),
    }.items():
        zero = np.zeros(features[0].shape[1])
        weights = fit_logistic(np.concatenate(features), right, zero, zero + 1)
        ranked = [
            [tags[at].tag for at in np.argsort(-own @ weights)]
            for tags, own in zip(proposed, features, strict=True)
        ]
        row(cues, *tag_figures(ranked, photos.tags))


def search() -> None:
    photos = Photos.of("corel1k")
    classes, cosines = np.array([own[0] for own in photos.tags]), photos.cosines(photos)
    reranked = tail_scores(cosines)
    for query, own in enumerate(cosines):
        rows = np.argsort(-own)[1 : RERANKED + 1]
        found = Gathered.of(
            photos.vectors[query], rows, photos.vectors[rows], 0.0 * rows, floor_of(photos.cue)
        )
        reranked[query, rows] = rank_hits(found.similarities, found.strength)
    header("Ranking", "Precision@30", "mAP")
    for step, scores in {"Cosine": cosines, "+ diffusion (`auto`)": reranked}.items():
        np.fill_diagonal(scores, -np.inf)
        right = classes[np.argsort(-scores)[:, :-1]] == classes[:, None]
        row(
            step,
            100 * right[:, :30].mean(),
            100 * np.mean([measures.average_precision(each) for each in right]),
        )


def main() -> None:
    tables = {"steps": tagging_steps, "cues": papers_cues, "search": search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    cv2.setNumThreads(1)
    for name in parser.parse_args().tables:
        tables[name]()


if __name__ == "__main__":
    main()
