"""Pages of proposals, the pictures worth reviewing, and decisions that re-score the rest."""

import bisect
import contextlib
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from regiontag.library.decisions import require_score
from regiontag.library.library import FILE_TABLES, TAG_TABLES, Library
from regiontag.library.tags import by_picture
from regiontag.records import Decision, ProposedTag
from regiontag.reviewing.proposal_index import ProposalIndex
from regiontag.reviewing.rescoring import Rescorer
from regiontag.reviewing.teaching import Teacher
from regiontag.tagfiles.names import tag_key
from regiontag.work import Work
from regiontag_core.errors import RegiontagError
from regiontag_core.store.inputs import item_of

if TYPE_CHECKING:
    from regiontag.collection import Collection

Row = TypeVar("Row")


@dataclass(frozen=True, slots=True)
class Page(Generic[Row]):
    items: list[Row]
    #: Of all the pages.
    total: int


@dataclass(frozen=True, slots=True)
class TagCount:
    tag: str
    count: int


@dataclass(frozen=True, slots=True)
class Proposal:
    """One tag's proposal for one photo or shot."""

    path: str
    score: float
    id: str
    picture: str
    method: str
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True, slots=True)
class Picture:
    """A photo or shot, with all that is known of its tags."""

    path: str
    id: str
    picture: str
    #: The tags that vote. `accepted` are those of them that were decided rather than read from a file.
    tags: list[str]
    accepted: list[str]
    rejected: list[str]
    proposals: list[ProposedTag]
    method: str | None
    start: float | None = None
    end: float | None = None


class UnknownPicture(RegiontagError):
    def __init__(self, id: str) -> None:
        super().__init__(f"the collection has no photo or shot {id}")


class Review:
    """A review of a collection. It may be used from several threads, and sees other writers' changes."""

    def __init__(self, collection: "Collection") -> None:
        self._collection = collection
        self._teacher = Teacher(collection.open()[0].store)
        self._lock, self._reading = threading.Lock(), threading.Lock()
        self._index = ProposalIndex({}, ())
        self._built_from: tuple[object, object] = (None, None)
        self._revision = 0
        self._job: str | None = None
        self._scoring = False
        self.rescorer = Rescorer(self._rescore)

    def revision(self) -> int:
        """Changes whenever there are new scores."""
        with self._current():
            return self._revision

    def waiting(self) -> list[TagCount]:
        """How many undecided proposals each tag has."""
        with self._current() as (_, _, index):
            return _by_name((index.spellings[key], len(ranks)) for key, ranks in index.open.items() if ranks)

    def tags(self) -> list[TagCount]:
        """How many photos, videos and shots carry each tag."""
        library, _ = self._collection.open()

        def count() -> list[TagCount]:
            return _by_name(Counter(tag for tags, _ in library.tags.labels.values() for tag in tags).items())

        return library.view("tag counts", TAG_TABLES, count)

    def proposals(
        self, tag: str, *, after: tuple[float, str] | None = None, limit: int = 60
    ) -> Page[Proposal]:
        """The tag's undecided proposals, most confident first.

        `after` is the score and id that the previous page ended with, so decisions do not shift the pages.
        """
        with self._current() as (library, _, index):
            ranks = index.ranks(tag)
            first = bisect.bisect_right(ranks, (-after[0], after[1])) if after else 0
            found = [
                Proposal(path, -negated, id, record["unit"], record["method"], *library.times(id))
                for negated, id in ranks[first : first + limit]
                if (record := index.records[id]) and (path := library.path(item_of(id)))
            ]
            return Page(found, len(ranks))

    def count_above(self, tag: str, score: float) -> int:
        with self._current() as (_, _, index):
            return index.count_above(tag, score)

    def offered(self, count: int = 12) -> list[Picture]:
        """The pictures whose review would teach most. One that has any decision is not offered again."""
        with self._current() as (library, work, index):
            reviewed = [
                name.partition("\t")[0] for name in by_picture(library.catalogue, "decisions", library.files)
            ]
        chosen = self._teacher.choose(index.records, reviewed, count)
        return [_picture(library, work, index, id) for id in chosen]

    def picture(self, id: str) -> Picture:
        with self._current() as parts:
            return _picture(*parts, id)

    def pictures(
        self, *, name: str = "", tag: str | None = None, offset: int = 0, limit: int = 60
    ) -> Page[Picture]:
        """Photos and shots by path: those whose path holds `name`, and that have `tag`."""
        with self._current() as (library, work, index):
            listed = library.view(
                "browsed",
                TAG_TABLES if tag else FILE_TABLES,
                lambda: _subjects(library, name, tag),
                (name, tag, self._revision),  # New scores may come with newly split videos.
            )
            return Page(
                [_picture(library, work, index, id) for id in listed[offset : offset + limit]], len(listed)
            )

    def decide(self, decisions: Iterable[Decision]) -> list[Decision]:
        """As `Collection.decide`, and re-scores in the background. `rescorer.wait()` waits for that."""
        undo = self._collection.decide(decisions)
        if undo:
            self.rescorer.request()
        return undo

    def decide_by_score(self, tag: str, accepted: bool, threshold: float, *, above: bool) -> list[Decision]:
        """Decides the tag's proposals that score at least `threshold`, or else those that score less."""
        with self._current() as (_, _, index):
            ranks, cut = index.ranks(tag), index.count_above(tag, threshold)
            require_score(threshold, {index.records[id]["method"] for _, id in ranks})
            chosen = [
                Decision(id, index.spellings[tag_key(tag)], accepted)
                for _, id in (ranks[:cut] if above else ranks[cut:])
            ]
        return self.decide(chosen)

    @contextlib.contextmanager
    def _current(self) -> Iterator[tuple[Library, Work, ProposalIndex]]:
        library, work = self._collection.open()
        # A job that is run again is unfinished for a while, and its proposals must not vanish meanwhile.
        if not (self._scoring and self._revision):
            self._read_scores(library, work)
        with self._lock:
            self._index.follow(library.settled)
            yield library, work, self._index

    def _read_scores(self, library: Library, work: Work) -> None:
        with self._reading:
            records, files = work.latest_proposals(), library.files
            if records is not self._built_from[0] or files is not self._built_from[1]:
                index = ProposalIndex(records, files.paths_of)
                with self._lock:
                    self._index, self._built_from = index, (records, files)
                    self._revision += 1

    def _rescore(self) -> None:
        """Pages come from the old index until the new one is ready."""
        self._scoring = True
        try:
            job = self._collection.rescore().job
            library, work = self._collection.open()
            # Each re-scoring replaces the one before, and a long review would leave hundreds of jobs.
            if self._job and self._job != job:
                work.jobs.forget(self._job)
            self._job = job
            self._read_scores(library, work)
        finally:
            self._scoring = False


def _by_name(counts: Iterable[tuple[str, int]]) -> list[TagCount]:
    return [TagCount(*each) for each in sorted(counts, key=lambda each: tag_key(each[0]))]


def _subjects(library: Library, name: str, tag: str | None) -> list[str]:
    files, wanted = library.files, name.casefold()
    items = files.items(sorted(path for path in files.media if wanted in path.casefold()))
    carriers = library.tags.carriers(tag) if tag else files.paths_of
    subjects = []
    for item in filter(carriers.__contains__, items):
        is_video = files.media[files.paths_of[item][0]].kind == "video"
        subjects += [shot.subject for shot in library.shots(item)] if is_video else [item]
    return subjects


def _picture(library: Library, work: Work, index: ProposalIndex, id: str) -> Picture:
    item, tags, record = item_of(id), library.tags, index.records.get(id)
    path = library.path(item)
    if not path or (id != item and library.times(id)[0] is None):
        raise UnknownPicture(id)
    shots = library.shots(item) if library.files.media[path].kind == "video" else []
    return Picture(
        path,
        id,
        next((shot.keyframes[0] for shot in shots if id in (shot.subject, item)), item),
        tags.voting(id),
        tags.decided(id, True),
        tags.decided(id, False),
        work.presenter.annotation(path, record).tags if record else [],
        record["method"] if record else None,
        *library.times(id),
    )
