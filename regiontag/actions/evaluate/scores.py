"""What `evaluate` returns. Every measure is a share from 0 to 1."""

from dataclasses import asdict, dataclass, field
from typing import Any

from regiontag.records import Failure


@dataclass(frozen=True)
class Shown:
    """A photo with its true tags. `picture` names its stored preview."""

    path: str
    picture: str
    tags: list[str]


@dataclass(frozen=True)
class TagRow:
    tag: str
    #: Queries that have the tag, that were given it, and that were given it rightly.
    carried: int
    proposed: int
    right: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class TaggingMiss:
    photo: Shown
    proposed: list[tuple[str, float]]
    nearest: list[Shown]


@dataclass(frozen=True)
class Calibration:
    """Of the tags that `annotate` proposes by default: the confident ones."""

    proposed: int
    precision: float
    #: The share of queries that get any.
    coverage: float
    error: float
    #: The same error over each query's first `top` tags, whatever their score.
    error_at_top: float
    #: Count, mean score and share right of those, for each tenth of the scale that holds any.
    bins: list[list[float]]


@dataclass(frozen=True)
class Tagging:
    queries: int
    #: The first paper's measures, with four tags returned.
    precision: float
    recall: float
    f: float
    first_right: float
    #: Means over the tags at `top` tags a photo, and the F1 of the two means.
    tag_precision: float
    tag_recall: float
    tag_f1: float
    #: N+, the number of tags that were given rightly at least once.
    tags_recalled: int
    #: None for methods whose scores are not probabilities.
    calibration: Calibration | None
    by_tag: list[TagRow]
    misses: list[TaggingMiss]


@dataclass(frozen=True)
class SearchRow:
    """Means over the queries that have the tag."""

    tag: str
    queries: int
    precision: float
    recall: float
    f: float
    mean_average_precision: float


@dataclass(frozen=True)
class SearchMiss:
    photo: Shown
    average_precision: float
    #: The first hits, each with whether it is relevant.
    hits: list[tuple[Shown, bool]]


@dataclass(frozen=True)
class Searching:
    queries: int
    searched: int
    #: Means over the queries, of the first `at` hits. `f` is the second paper's, of these two means.
    precision: float
    recall: float
    f: float
    first_right: float
    mean_average_precision: float
    #: Interpolated precision at recall 0, 0.01, … 1.
    curve: list[float]
    curve_area: float
    by_tag: list[SearchRow]
    misses: list[SearchMiss]


@dataclass(frozen=True)
class MethodScores:
    method: str
    annotate: Tagging | None
    search: Searching | None


@dataclass(frozen=True)
class Scores:
    collection: str
    #: None for leave-one-out.
    truth: str | None
    top: int
    at: int
    methods: list[MethodScores]
    #: Sentences on what was sampled or left out.
    notes: list[str]
    failures: list[Failure]
    #: Of the report's pictures.
    previews: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "previews"}
        return plain | {name: [asdict(each) for each in plain[name]] for name in ("methods", "failures")}
