"""Pages of proposals, the pictures worth reviewing, and decisions that re-score the rest."""

from collections.abc import Iterable, Sequence

from regiontag.actions.annotate import annotations, draft_annotate
from regiontag.actions.decide import decide, require_score
from regiontag.actions.dispatch import Dispatcher
from regiontag.actions.review.rescoring import Rescorer
from regiontag.actions.review.teaching import worth_reviewing
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import FILE_TABLES
from regiontag.catalogue.proposals import Proposals
from regiontag.catalogue.tags import TAG_TABLES
from regiontag.records import Decision, Page, Picture, Proposal, TagCount
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import JobId, SubjectId, inherited, item_of
from regiontag_core.methods import WEAKEST
from regiontag_orchestrator.manifest import Request


class UnknownPicture(RegiontagError):
    def __init__(self, id: str) -> None:
        super().__init__(f"the collection has no photo or shot {id}")


class Review:
    """A review of a collection. It may be used from several threads, and sees other writers' changes."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._catalogue = dispatcher, dispatcher.catalogue
        self._job, self._is_scoring = "", False
        self.rescorer = Rescorer(self._rescore)

    def revision(self) -> int:
        """Changes whenever there are new scores."""
        return self._proposals().revision

    def waiting(self) -> list[TagCount]:
        """How many open proposals each tag has."""
        return [TagCount(*each) for each in self._proposals().waiting().items()]

    def tags(self) -> list[TagCount]:
        """How many photos, videos and shots carry each tag."""
        return [TagCount(*each) for each in self._current().tags().counts().items()]

    def proposals(
        self, tag: str, *, after: tuple[float, str] | None = None, limit: int = 60
    ) -> Page[Proposal]:
        """The tag's open proposals, most confident first.

        `after` is the score and id that the previous page ended with, so decisions do not shift the pages.
        """
        ranked = (proposals := self._proposals()).ranked(tag, after, limit)
        found = self._catalogue.find(each.id for each in ranked)
        shown = ((each, found[each.id]) for each in ranked if each.id in found)
        return Page(
            [
                Proposal(at.path, each.score, each.id, each.picture, at.start, at.end, method=each.method)
                for each, at in shown
            ],
            proposals.count(tag),
        )

    def count_above(self, tag: str, score: float) -> int:
        return self._proposals().count(tag, score)

    def offered(self, count: int = 12) -> list[Picture]:
        """The pictures whose review would teach most. One that has any decision is not offered again."""
        self._proposals()
        return self._pictures(worth_reviewing(self._catalogue, count))

    def picture(self, id: str) -> Picture:
        self._proposals()
        if not (found := self._pictures([SubjectId(id)])):
            raise UnknownPicture(id)
        return found[0]

    def pictures(
        self, *, name: str = "", tag: str | None = None, offset: int = 0, limit: int = 60
    ) -> Page[Picture]:
        """Photos and shots by path: those whose path holds `name`, and that have `tag`."""
        given = (name, tag, self.revision())  # New scores may come with newly split videos.
        listed = self._catalogue.db.view(
            "browsed", TAG_TABLES if tag else FILE_TABLES, lambda: self._browsed(name, tag), given
        )
        return Page(self._pictures(listed[offset : offset + limit]), len(listed))

    def decide(self, decisions: Iterable[Decision]) -> list[Decision]:
        """As `Collection.decide`, and re-scores in the background. `rescorer.wait()` waits for that."""
        if undo := decide(self._current(), decisions):
            self.rescorer.request()
        return undo

    def decide_by_score(self, tag: str, accepted: bool, threshold: float, *, above: bool) -> list[Decision]:
        """Decides the tag's proposals that score at least `threshold`, or else those that score less."""
        ranked = self._proposals().ranked(tag)
        require_score(threshold, {each.method for each in ranked})
        return self.decide(
            Decision(each.id, each.tag, accepted) for each in ranked if (each.score >= threshold) == above
        )

    def _current(self) -> Catalogue:
        self._catalogue.refresh()
        return self._catalogue

    def _proposals(self) -> Proposals:
        proposals = self._current().proposals
        if not self._is_scoring:  # That takes in its own scores, and no request should wait for it.
            proposals.refresh()
        return proposals

    def _rescore(self) -> None:
        self._proposals()
        method, jobs = self._catalogue.usual_method().name, self._dispatcher.jobs
        request = Request("annotate", method, selection="unimported", min_score=WEAKEST)
        self._is_scoring = True
        try:
            job = self._dispatcher.run(lambda: draft_annotate(self._dispatcher, request), lambda *_: []).job
        finally:
            self._is_scoring = False
        if self._job and self._job != job:  # A long review would fill the list of jobs.
            jobs.forget(JobId(self._job))
        self._job = job

    def _browsed(self, name: str, tag: str | None) -> list[SubjectId]:
        catalogue, wanted = self._catalogue, name.casefold()
        files = (file for file in catalogue.files.under() if file.item and wanted in file.path.casefold())
        shown = (
            each
            for file, own in catalogue.subjects(files)
            for each in own
            if each.start is not None or file.kind != "video" or file.is_companion
        )
        carrying = catalogue.tags().carrying(tag) if tag else None
        return [
            id
            for id in dict.fromkeys(each.id for each in shown)
            if carrying is None or inherited(carrying, id)
        ]

    def _pictures(self, ids: Sequence[SubjectId]) -> list[Picture]:
        catalogue, items = self._catalogue, set(map(item_of, ids))
        found, taggings, pictures = catalogue.find(ids), catalogue.tags().of(items), []
        answers = {id: (row.method, row.answer) for id, row in catalogue.proposals.of(items).items()}
        scored = {
            each.id: each
            for each in annotations(catalogue, catalogue.files.one_each(items).values(), answers)
        }
        for path, id, picture, start, end in (found[id] for id in ids if id in found):
            tags = [
                list(each) for each in (taggings[id].voting, taggings[id].accepted, taggings[id].rejected)
            ]
            proposals, method = (scored[id].tags, scored[id].method) if id in scored else ([], None)
            pictures.append(
                Picture(path, id, picture, tags[0], tags[1], tags[2], proposals, method, start, end)
            )
        return pictures
