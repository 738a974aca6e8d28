"""What each step of `auto` earns on tagged photos alone, and what the papers' cues would add."""

import argparse
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from benchmarks.embedded import Photos, annotate, labels_of, neighbourhoods, read_picture
from regiontag.actions.evaluate import measures
from regiontag_core.cues import load_cue
from regiontag_core.learning.candidates import candidates
from regiontag_core.learning.logistic import fit_logistic
from regiontag_core.learning.neighbourhood import Neighbourhood
from regiontag_core.learning.ranking import RERANKED, rank_hits, tail_scores
from regiontag_core.learning.tag_model import PRIOR, fit_tag_model, propose
from regiontag_core.methods import CONFIDENT
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit

VOTERS, TEMPERATURE = 20, 0.07  # as in peers/dinov2_script.py
CHUNK = 500  # Per-tag figures depend on the number of queries; the published split has this many.
CLASS_TOKEN = slice(0, 384)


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


def plain_votes(queries: Photos, references: Photos, part: slice = CLASS_TOKEN) -> list[list[str]]:
    cosines = to_unit(queries.vectors[:, part]) @ to_unit(references.vectors[:, part]).T
    nearest = np.argsort(-cosines)[:, :VOTERS]
    return [
        vote(rows, np.exp(own[rows] / TEMPERATURE), references)
        for own, rows in zip(cosines, nearest, strict=True)
    ]


def tagging_steps() -> None:
    photos = Photos.of("corel5k")
    asked = np.random.default_rng(2).permutation(len(photos)) < 2 * CHUNK
    queries, references = photos[asked], photos[~asked]
    labels, around = labels_of(references), neighbourhoods(queries, references)
    content_only = [Photos(each.paths, each.vectors.copy(), each.tags) for each in (queries, references)]
    for each in content_only:
        each.vectors[:, CONTENT.stop :] = 1

    def by_ridge(found: list[Neighbourhood]) -> list[list[str]]:
        return [vote(each.rows, each.weight, references) for each in found]

    header("Step", "Per-tag F1", "Tags recalled, %", "Paper 1's F", "Calibration error")
    for step, ranked in {
        "Plain vote on the class token": plain_votes(queries, references),
        "+ mean patch token": plain_votes(queries, references, CONTENT),
        "+ kernel ridge weights": by_ridge(neighbourhoods(*content_only)),
        "+ look and colours": by_ridge(around),
    }.items():
        row(step, *tag_figures(ranked, queries.tags), "")
    unfitted = fit_tag_model([], labels)
    for step, proposed in {
        "+ built-in tag model": [propose(unfitted, each, labels) for each in around],
        "+ fitting to the collection (`auto`)": annotate(references, labels, around),
    }.items():
        pairs = zip(proposed, queries.tags, strict=True)
        scores, right = np.transpose(
            [(each.score, each.tag in own) for tags, own in pairs for each in tags if each.score >= CONFIDENT]
        )
        error = measures.calibration_error(scores, right)
        row(
            step,
            *tag_figures([[each.tag for each in tags] for tags in proposed], queries.tags),
            f"{error:.3f}",
        )


def papers_cues() -> None:
    """Each cue's vote among the neighbours is one more feature, weighted to suit the very photos scored."""
    photos = Photos.of("corel5k")
    photos = photos[np.random.default_rng(0).permutation(len(photos))[: 2 * CHUNK]]
    labels, around = labels_of(photos), neighbourhoods(photos, photos, held_out=True)
    found = [candidates(each, labels) for each in around]
    names = np.array(labels.names)
    right = np.concatenate(
        [np.isin(names[each.tags], own) for each, own in zip(found, photos.tags, strict=True)]
    )

    def with_votes(name: str) -> list[np.ndarray]:
        cue = load_cue(name)
        described = [cue.describe(read_picture(path)) for path in photos.paths]
        learnt = cue.learn(described, len(described))
        scanned = cue.scan(
            [cue.probe(each, learnt) for each in described], cue.index(described, learnt), learnt
        )
        features = []
        for scores, near, each in zip(scanned, around, found, strict=True):
            weights = np.exp((scores[near.rows] - scores.mean()) / (scores.std() + 1e-9))
            places, tags = labels.carried.pairs(near.rows)
            # The cue's vote alone, and as a tie-break between neighbours of similar content.
            shares = [
                np.bincount(tags, own[places], len(names))[each.tags] / own.sum()
                for own in (weights, weights * np.exp(near.similarity / TEMPERATURE))
            ]
            features.append(np.column_stack([each.features, *np.sqrt(shares)]))
        return features

    header("Cues", "Per-tag F1", "Tags recalled, %", "Paper 1's F")
    for cues, features in {
        "Embedding": [each.features for each in found],
        "+ texture areas": with_votes("texture"),
        "+ significant regions": with_votes("regions"),
    }.items():
        prior = np.pad(PRIOR, (0, features[0].shape[1] - len(PRIOR)))
        weights = fit_logistic(np.concatenate(features), right, prior, np.ones(len(prior)))
        ranked = [
            names[each.tags[np.argsort(-own @ weights)]].tolist()
            for each, own in zip(found, features, strict=True)
        ]
        row(cues, *tag_figures(ranked, photos.tags))


def few_examples() -> None:
    photos = Photos.of("corel1k")
    unknown = np.isin([own[0] for own in photos.tags], ["bus", "dinosaur"])

    def first_tags(references: Photos, queries: Photos) -> list[tuple[str, bool]]:
        proposed = annotate(references, labels_of(references), neighbourhoods(queries, references))
        return [(tags[0].tag, tags[0].score >= CONFIDENT) for tags in proposed]

    header(
        "Tagged photos a class",
        "Plain vote, %",
        "`auto`, %",
        "Right and proposed, %",
        "Unknown left untagged, %",
    )
    for count, draws in ((1, 10), (3, 10), (90, 1)):
        figures = []
        for seed in range(draws):
            tagged = photos.few_of_each(count, seed)
            references, queries = photos[tagged], photos[~tagged]
            truth = np.array([own[0] for own in queries.tags])
            tags, sure = map(np.array, zip(*first_tags(references, queries), strict=True))
            plain = np.array([each[0] for each in plain_votes(queries, references)])
            silent = [not proposed for _, proposed in first_tags(photos[tagged & ~unknown], photos[unknown])]
            figures.append(
                [np.mean(each) for each in (plain == truth, tags == truth, (tags == truth) & sure, silent)]
            )
        row(count, *100 * np.mean(figures, axis=0))


def search() -> None:
    photos = Photos.of("corel1k")
    classes, cosines = np.array([own[0] for own in photos.tags]), photos.cosines(photos)
    reranked = tail_scores(cosines)
    for query, own in enumerate(cosines):
        rows = np.argsort(-own)[1 : RERANKED + 1]
        reranked[query, rows] = rank_hits(photos.vectors[query], photos.vectors[rows], np.zeros(len(rows)))
    class_tokens = to_unit(photos.vectors[:, CLASS_TOKEN])

    header("Ranking", "Precision@30", "mAP")
    rankings = {
        "Class token": class_tokens @ class_tokens.T,
        "+ mean patch token": cosines,
        "+ diffusion (`auto`)": reranked,
    }
    for step, scores in rankings.items():
        np.fill_diagonal(scores, -np.inf)
        right = classes[np.argsort(-scores)[:, :-1]] == classes[:, None]
        row(
            step,
            100 * right[:, :30].mean(),
            100 * np.mean([measures.average_precision(each) for each in right]),
        )


def main() -> None:
    tables = {"steps": tagging_steps, "cues": papers_cues, "few": few_examples, "search": search}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    cv2.setNumThreads(1)
    for name in parser.parse_args().tables:
        tables[name]()


if __name__ == "__main__":
    main()
