"""The Python API: a facade over `actions`. The command line and the web page are thin callers of it."""

import contextlib
import itertools
import logging
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

from regiontag.actions import add, annotate, backups, decide, drafts, jobs, listing, remove, search
from regiontag.actions import vocabulary as words
from regiontag.actions.dispatch import Dispatcher
from regiontag.actions.opening import checked_location, open_collection
from regiontag.actions.places import change_sources, move_roots
from regiontag.actions.tag_table import TagTable
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import File
from regiontag.catalogue.scanning.inspecting import read_queries
from regiontag.catalogue.scanning.scan import require_paths
from regiontag.records import (
    Added,
    Annotation,
    Cleaned,
    Decision,
    Duplicate,
    Embedding,
    Entry,
    JobStatus,
    Results,
    SearchResult,
    Tag,
)
from regiontag.tagfiles.managers import Manager, checked_manager
from regiontag.tagfiles.vocabulary import read_vocabulary
from regiontag_core import settings
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import SubjectId
from regiontag_core.inputs import Box
from regiontag_core.methods import WEAKEST, find_method
from regiontag_core.sources import absolute
from regiontag_core.store.log import GRACE_SECONDS
from regiontag_orchestrator.manifest import JobKind, Progress, Request

if TYPE_CHECKING:
    from regiontag.actions.evaluate import Evaluation
    from regiontag.actions.explain import Explanation
    from regiontag.actions.export.embeddings import Embeddings
    from regiontag.actions.review import Review
    from regiontag.tagfiles.sidecars import SidecarChange

log = logging.getLogger("regiontag")

PathName = str | os.PathLike[str]
Paths = PathName | Iterable[PathName]
Names = str | Iterable[str]


class Collection:
    """A collection in a folder or at `s3://bucket/prefix`. It may be used from several threads.

    Jobs run on the Celery workers of `broker`, a Redis URL, or else in `processes` local processes, which
    stay warm until `close`. `progress` is called as a job goes on; notices go to the "regiontag" logger.
    Errors are `RegiontagError`.
    """

    def __init__(
        self,
        location: PathName | None = None,
        *,
        broker: str | None = None,
        processes: int | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> None:
        self.broker = (os.environ.get("REGIONTAG_BROKER") if broker is None else broker) or None
        self.location = checked_location(location, self.broker)
        self._processes, self._progress = settings.processes(processes), progress or (lambda _: None)
        self._opened: Catalogue | None = None
        self._dispatching: Dispatcher | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._dispatching:
            self._dispatching.driver.close()

    def open(self, *, create: bool = False) -> Catalogue:
        """Up to date with other writers. It is internal, and may change in any release."""
        with self._lock:
            self._opened = self._opened or Catalogue(open_collection(self.location, create))
        self._opened.refresh()
        return self._opened

    def dispatcher(self) -> Dispatcher:
        """Internal, as `open` is."""
        catalogue = self.open()
        with self._lock:
            if self._dispatching is None:
                self._dispatching = Dispatcher(catalogue, self.broker, self._processes, self._progress)
                weakref.finalize(self, self._dispatching.driver.close)
            return self._dispatching

    def add(
        self,
        paths: Paths,
        *,
        tags: PathName | None = None,
        folder_tags: bool = False,
        exclude: Names = (),
        include: Names = (),
        method: str | None = None,
        keypoints: str = "sift",
        detach: bool = False,
    ) -> Added:
        """Adds files, folders or s3:// prefixes, and extracts what `method` needs from them.

        `exclude` are patterns to leave out of this and later scans of the folders; `include` takes some back.
        """
        request = _request("add", method, keypoints, paths)
        added, table = self._scan(request.scope, tags, folder_tags, exclude, include)
        self.open().note_method(request.preset)
        if scope := add.scope_with(table, request.scope):
            results = jobs.run_request(self.dispatcher(), _request("add", method, keypoints, scope), detach)
            added.job = results.job
            added.failures += results.failures
        return added

    def annotate(
        self,
        paths: Paths = (),
        *,
        tags: PathName | None = None,
        folder_tags: bool = False,
        exclude: Names = (),
        include: Names = (),
        method: str | None = None,
        keypoints: str = "sift",
        top: int | None = None,
        min_score: float | None = None,
        include_tagged: bool = False,
        vocabulary: PathName | Mapping[str, str | None] | Iterable[str] = (),
        only_vocabulary: bool = False,
        starter: bool | None = None,
        exhaustive: bool = False,
        detach: bool = False,
    ) -> Results[Annotation]:
        """Adds the paths, then proposes tags for the untagged items under them, or in the whole collection.

        Every tagged item votes. `top` gives that many tags whatever their score. `vocabulary` adds tags that
        need no example: a file, the tags, or what each means. `starter` switches the built-in ones.
        """
        request = _request(
            "annotate",
            method,
            keypoints,
            paths,
            top=top,
            min_score=min_score,
            exhaustive=exhaustive,
            selection="all" if include_tagged else "untagged",
            only_vocabulary=only_vocabulary,
        )
        if vocabulary or only_vocabulary or starter:
            _require_words(request, "a vocabulary")
        listed = _vocabulary(vocabulary)
        scans = request.scope or tags or exclude or include
        failures = self._scan(request.scope, tags, folder_tags, exclude, include)[0].failures if scans else []
        words.list_words(catalogue := self.open(), listed)
        catalogue.note_method(request.preset)
        if starter is not None:
            words.switch_starter(catalogue, starter)
        results = jobs.run_request(self.dispatcher(), request, detach)
        results.failures[:0] = failures
        return results

    def rescore(self, *, min_score: float = WEAKEST) -> Results[Annotation]:
        """`annotate` for a review: a picture whose only tags are accepted ones keeps getting proposals."""
        request = _request(
            "annotate", self.open().usual_method().name, min_score=min_score, selection="unimported"
        )
        return jobs.run_request(self.dispatcher(), request, False)

    def search(
        self,
        queries: Paths = (),
        *,
        text: Names = (),
        within: Paths = (),
        tag: str | None = None,
        box: Box | None = None,
        method: str | None = None,
        keypoints: str = "sift",
        top: int = 10,
        exhaustive: bool = False,
        detach: bool = False,
    ) -> Results[SearchResult]:
        """Ranks the collection for each query file, or each file in a query folder, or else each `text`.

        Queries are not added. `within` is added first, and only it is searched; with `tag`, only pictures
        that have the tag are. `box` is x, y, width and height in the upright original's pixels.
        """
        texts, asked = tuple(dict.fromkeys(map(words.checked_text, _several(text)))), _absolute(queries)
        request = _request(
            "search", method, keypoints, within, tag=tag, top=top, exhaustive=exhaustive, texts=texts
        )
        if bool(texts) == bool(asked) or not all(texts) or (texts and box):
            raise RegiontagError(
                "search for pictures or for a --text that is not empty; a box needs a picture"
            )
        if texts:
            _require_words(request, "a search by text")
        require_paths(asked)
        files, failures = read_queries(asked)
        if box and (min(box[2:]) < 1 or any(file.kind == "video" for file in files)):
            raise RegiontagError("a box needs a photo as its query, and a width and height of at least 1")
        failures += self._scan(request.scope)[0].failures if request.scope else []
        results = search.search(self.dispatcher(), request, files, box, detach)
        results.failures[:0] = failures
        if not results and not detach:
            causes = [
                f"{each.path}: {each.cause}"
                for each in results.failures
                if not request.scope or each.path in asked
            ]
            raise RegiontagError(causes[0] if causes else "no readable picture or video among the queries")
        return results

    def similar(
        self,
        id: str,
        *,
        tag: str | None = None,
        box: Box | None = None,
        method: str | None = None,
        top: int = 10,
    ) -> Results[SearchResult]:
        """`search` with a photo or shot of the collection as the query. Only a box needs its file."""
        return search.similar(
            self.dispatcher(), _request("search", method, tag=tag, top=top), SubjectId(id), box
        )

    def duplicates(self, *, detach: bool = False) -> Results[list[Duplicate]]:
        """Groups of files that hold one picture, most pixels first. `failures` were not compared."""
        return jobs.run_request(
            self.dispatcher(), Request("duplicates", self.open().usual_method().name), detach
        )

    def explain(
        self,
        picture: PathName,
        other: PathName | None = None,
        *,
        method: str | None = None,
        keypoints: str = "sift",
        tag: str | None = None,
        at: float | None = None,
    ) -> "Explanation":
        """What the cues of `method`, by default one of each kind, see in `picture` or match in `other`.

        With `tag`, the photos behind that proposal. `at` is a time in seconds, and picks the shot of the
        first video. Only `tag` and missing files need a collection, and none is created.
        """
        from regiontag.actions.explain import explain

        paths = [absolute(each) for each in (picture, other) if each is not None]
        return explain(self.open, paths, method, keypoints, tag, at)

    def evaluate(
        self,
        *,
        methods: Names = (),
        truth: PathName | None = None,
        task: Literal["annotate", "search", "both"] = "both",
        top: int = 5,
        at: int = 30,
        sample: int | None = None,
        keypoints: str = "sift",
        exhaustive: bool = False,
    ) -> "Evaluation":
        """Scores `methods`, by default all, on the tagged photos left out in turn, or on the table `truth`.

        `top` is the tags a photo for the per-tag measures, `at` the hits for precision and recall, and
        `sample` the most queries. No file, tag or proposal of the collection changes.
        """
        from regiontag.actions.evaluate import Trial, evaluate

        trial = Trial(_several(methods), keypoints, task, top, at, sample, exhaustive)
        return evaluate(self.dispatcher(), trial, absolute(truth) if truth else None)

    def entries(self, paths: Paths = ()) -> list[Entry]:
        return listing.list_entries(*self._known(paths))

    def remove(self, paths: Paths) -> int:
        """Forgets the files and all that was derived from them, and returns how many. No file is deleted."""
        catalogue, files = self._known(named) if (named := _absolute(paths)) else (self.open(), [])
        remove.remove_files(catalogue, files)
        self.dispatcher().driver.forget_corpora()
        return len(files)

    def proposals(self, paths: Paths = (), *, min_score: float | None = None) -> list[Annotation]:
        """The latest open proposals for each photo and shot. By default, with `auto`, the confident ones."""
        return annotate.stored_annotations(*self._known(paths), min_score)

    def review(self) -> "Review":
        """Pages of proposals by tag, the pictures worth reviewing, and re-scoring in the background."""
        from regiontag.actions.review import Review

        return Review(self.dispatcher())

    def decide(self, decisions: Iterable[Decision]) -> list[Decision]:
        """Records the decisions, and returns those that would undo them."""
        return decide.decide(self.open(), decisions)

    def accept(
        self,
        paths: Paths = (),
        tags: Names = (),
        *,
        above: float | None = None,
        below: float | None = None,
        at: float | None = None,
    ) -> list[Decision]:
        """Accepts `tags` for the files or, with `above` or `below`, the proposals that score so.

        `at` is a time in seconds, and picks one shot of a video. Returns the decisions.
        """
        return decide.settle(self.open(), True, _absolute(paths), _several(tags), above, below, at)

    def reject(
        self,
        paths: Paths = (),
        tags: Names = (),
        *,
        above: float | None = None,
        below: float | None = None,
        at: float | None = None,
    ) -> list[Decision]:
        """As `accept`. A rejected tag is not proposed again, and counts against the picture's look-alikes."""
        return decide.settle(self.open(), False, _absolute(paths), _several(tags), above, below, at)

    def withdraw(self, paths: Paths, tags: Names, *, at: float | None = None) -> list[Decision]:
        """Takes decisions back."""
        return decide.settle(self.open(), None, _absolute(paths), _several(tags), None, None, at)

    def decisions(self) -> list[Decision]:
        return decide.all_decisions(self.open())

    def back_up_decisions(self, out: PathName | TextIO) -> int:
        """A file is replaced only by a whole backup, and an earlier backup never by an empty one."""
        from regiontag.actions.export.destinations import require_replaceable, text_output

        lines = list(backups.backup_lines(catalogue := self.open()))
        require_replaceable(catalogue, out, decisions=len(lines))
        with text_output(out) as stream:
            stream.writelines(lines)
        return len(lines)

    def restore_decisions(self, backup: PathName | Iterable[str]) -> int:
        """From a backup's path or its lines. Decisions that it does not mention stay."""
        if isinstance(backup, str | os.PathLike):
            backup = Path(backup).read_text("utf-8-sig", "replace").splitlines()
        restored, waiting = backups.restore(self.open(), backup)
        if waiting:
            log.warning(
                "%d decisions are for pictures that are not in the collection; they apply once added", waiting
            )
        return restored

    def tags(self) -> list[Tag]:
        """Those that vote, and the vocabulary's."""
        return words.all_tags(self.open())

    def add_tags(self, tags: Names, *, means: str | None = None) -> None:
        """Adds them to the vocabulary. `means` says what their pictures show, if the name does not."""
        listed = words.checked_words(dict.fromkeys(_several(tags), means))
        words.list_words(self.open(create=True), listed)

    def remove_tags(self, tags: Names) -> None:
        """Takes them out of the vocabulary. Pictures that have one keep it."""
        words.unlist_words(self.open(), _several(tags))

    def embeddings(self, paths: Paths = (), *, method: str | None = None) -> Results[Embedding]:
        """Each photo's and shot's vector, by default by the last of `auto` and `fast` that was used."""
        return self._embeddings(paths, method).all()

    def ignore(self, add: Names = (), *, remove: Names = ()) -> list[str]:
        """Changes and returns the list of tags and branches that neither vote nor count as tagged."""
        return decide.change_ignored(self.open(), _several(add), _several(remove))

    def export(
        self,
        out: PathName | TextIO,
        format: Literal["csv", "jsonl", "parquet", "exiftool", "vtt", "embeddings"],
        paths: Paths = (),
        *,
        proposed: bool = False,
        min_score: float | None = None,
        manager: Manager | None = None,
        method: str | None = None,
    ) -> int:
        """Writes existing and accepted tags, with open proposals on request. Returns the row count.

        The format "embeddings" writes `method`'s vectors instead, as Parquet.
        """
        from regiontag.actions.export.table_export import Selection, export_embeddings, export_table

        if format == "embeddings":
            return export_embeddings(self.open(), lambda: self._embeddings(paths, method), out)
        return export_table(
            self.open(),
            Selection(_absolute(paths), proposed, min_score),
            out,
            format,
            checked_manager(manager),
        )

    def export_sidecars(
        self,
        paths: Paths = (),
        *,
        proposed: bool = False,
        min_score: float | None = None,
        write: bool = False,
        manager: Manager | None = None,
    ) -> "Results[SidecarChange]":
        """The changes to XMP sidecars that an export makes. They are made only with `write`."""
        from regiontag.actions.export.sidecar_export import Selection, export_sidecars

        return export_sidecars(
            self.open(), Selection(_absolute(paths), proposed, min_score), checked_manager(manager), write
        )

    def undo_export(self) -> Results[str]:
        """Puts the sidecars back as they were before the latest written export."""
        from regiontag.actions.export.undoing import undo_sidecars

        return undo_sidecars(self.open())

    def jobs(self, limit: int | None = None) -> list[JobStatus]:
        """Newest first."""
        return list(itertools.islice(jobs.statuses(self.dispatcher()), limit))

    def status(self, job: str | None = None) -> JobStatus:
        """`job` is the start of a job's id, and None is the newest job."""
        return jobs.status(dispatcher := self.dispatcher(), dispatcher.jobs.find(job))

    def results(self, job: str | None = None) -> Results[Any]:
        """What the finished job's command returned, or an `add`'s entries. None passes over each `add`."""
        return jobs.results(self.dispatcher(), job)

    def cancel(self, job: str) -> None:
        """Finished work is kept, and `retry` goes on from there."""
        jobs.cancel(self.dispatcher().jobs, job)

    def retry(self, job: str | None = None, *, detach: bool = False) -> Results[Any]:
        """Resumes the job, and tries its failed files again."""
        return jobs.retry(dispatcher := self.dispatcher(), dispatcher.jobs.find(job), detach)

    def drive(self, job: str) -> None:
        """Takes up a detached job, and returns when it has finished."""
        dispatcher = self.dispatcher()
        dispatcher.drive(dispatcher.jobs.manifest(dispatcher.jobs.find(job).id))

    def refit(self) -> str:
        """Takes a new snapshot of the collection, which the next job learns from, and returns its id."""
        return drafts.current_sample(self.open(), renew=True).id

    def gc(self, *, grace: float = GRACE_SECONDS) -> Cleaned:
        """Deletes superseded objects that are older than `grace` seconds."""
        self.dispatcher().driver.forget_corpora()
        return remove.clean(self.open(), grace)

    def roots(self, places: dict[str, PathName] | None = None) -> dict[str, str]:
        """Each root's place on this machine, after moving those in `places`."""
        return move_roots(self.open(), {name: absolute(place) for name, place in (places or {}).items()})

    def sources(self, add: Paths = (), *, remove: Paths = ()) -> list[str]:
        """Changes and returns the s3:// prefixes and shared folders whose files workers read in place."""
        require_paths(added := _absolute(add))
        return change_sources(self.open(create=bool(added)), added, _absolute(remove))

    def _embeddings(self, paths: Paths, method: str | None) -> "Embeddings":
        from regiontag.actions.export.embeddings import Embeddings

        return Embeddings(
            self.dispatcher(), _request("add", method or self.open().usual_method().name, scope=paths)
        )

    def _known(self, paths: Paths) -> tuple[Catalogue, list[File]]:
        return (catalogue := self.open()), listing.known_files(catalogue, _absolute(paths))

    def _scan(
        self,
        paths: Sequence[str],
        tags: PathName | None = None,
        folder_tags: bool = False,
        exclude: Names = (),
        include: Names = (),
    ) -> tuple[Added, TagTable | None]:
        """Bad arguments are refused before a collection is created."""
        table = TagTable(absolute(tags)) if tags else None
        require_paths(paths, known=self._has_files_under)
        catalogue = self.open(create=True)
        return add.add_paths(
            catalogue, self._progress, paths, table, folder_tags, _several(exclude), _several(include)
        ), table

    def _has_files_under(self, path: str) -> bool:
        """An unplugged drive is no mistake in the command."""
        with contextlib.suppress(RegiontagError):
            return bool(self.open().files.under([path]))
        return False


def _request(
    kind: JobKind, method: str | None = None, keypoints: str = "sift", scope: Paths = (), **options: Any
) -> Request:
    request = Request(
        kind, find_method(method, keypoints).name, keypoints.lower(), tuple(_absolute(scope)), **options
    )
    if request.top is not None and request.top < 1:
        raise RegiontagError("top must be at least 1")
    decide.require_score(request.min_score, [request.method])
    return request


def _require_words(request: Request, use: str) -> None:
    if not request.preset.reads_words:
        raise RegiontagError(f"{use} needs the method auto, since {request.method} reads no words")


def _vocabulary(given: PathName | Mapping[str, str | None] | Iterable[str]) -> list[tuple[str, str | None]]:
    if isinstance(given, str | os.PathLike):
        given = {tag: means or None for tag, means in read_vocabulary(Path(absolute(given))).items()}
    return words.checked_words(given if isinstance(given, Mapping) else dict.fromkeys(given))


def _absolute(paths: Paths) -> list[str]:
    return list(dict.fromkeys(map(absolute, [paths] if isinstance(paths, str | os.PathLike) else paths)))


def _several(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
