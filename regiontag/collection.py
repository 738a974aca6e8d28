"""The Python API. The command line and the web page are thin callers of it."""

import contextlib
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from regiontag.api.connection import PathName, Paths, absolute_paths
from regiontag.api.decisions import several
from regiontag.api.exports import ExportMethods
from regiontag.api.operations import OperatorMethods
from regiontag.library.adding import TagTable, add_paths
from regiontag.library.decisions import require_score
from regiontag.library.inspecting import read_queries
from regiontag.library.listing import list_entries
from regiontag.library.scanning import require_paths
from regiontag.records import Added, Annotation, Duplicate, Entry, Results, SearchResult
from regiontag_core import sources
from regiontag_core.errors import RegiontagError
from regiontag_core.methods import DEFAULT_METHOD, find_method
from regiontag_core.store.inputs import Box, item_of

if TYPE_CHECKING:
    from regiontag.evaluating import Evaluation
    from regiontag.explaining import Explanation
    from regiontag.reviewing import Review

log = logging.getLogger("regiontag")


class Collection(ExportMethods, OperatorMethods):
    """A collection in a folder or at `s3://bucket/prefix`. It may be used from several threads.

    Jobs run on the Celery workers of `broker`, a Redis URL, or else in `processes` local processes, which
    stay warm until `close`. `progress` is called as a job goes on; notices go to the "regiontag" logger.
    Errors are `RegiontagError`.
    """

    def add(
        self,
        paths: Paths,
        *,
        tags: PathName | None = None,
        folder_tags: bool = False,
        exclude: str | Sequence[str] = (),
        include: str | Sequence[str] = (),
        method: str = DEFAULT_METHOD,
        keypoints: str = "sift",
        detach: bool = False,
    ) -> Added:
        """Adds files, folders or s3:// prefixes, and extracts what `method` needs from them.

        `exclude` are patterns to leave out of this and later scans of the folders; `include` takes some back.
        """
        chosen, scope = find_method(method, keypoints), absolute_paths(paths)
        added, table = self._scan(scope, tags, folder_tags, exclude, include)
        library, work = self.open()
        named = [row.path for row in table.rows if row.path in library.files.keys] if table else []
        results = work.describe(scope + named, chosen, detach)
        added.job = results.job
        added.failures += results.failures
        return added

    def annotate(
        self,
        paths: Paths = (),
        *,
        tags: PathName | None = None,
        folder_tags: bool = False,
        exclude: str | Sequence[str] = (),
        include: str | Sequence[str] = (),
        method: str = DEFAULT_METHOD,
        keypoints: str = "sift",
        top: int | None = None,
        min_score: float | None = None,
        include_tagged: bool = False,
        exhaustive: bool = False,
        detach: bool = False,
    ) -> Results[Annotation]:
        """Adds the paths, then proposes tags for the untagged items under them, or in the whole collection.

        Every tagged item votes. `top` gives that many tags whatever their score.
        """
        chosen, scope = find_method(method, keypoints), absolute_paths(paths)
        _require_positive(top)
        require_score(min_score, [chosen.name])
        scans = scope or tags or exclude or include
        failures = self._scan(scope, tags, folder_tags, exclude, include)[0].failures if scans else []
        library, work = self.open()
        items = library.files.items(library.files.under(scope))
        queries = [item for item in items if include_tagged or not library.tags.voting(item)]
        if not items:
            log.warning("There are no pictures or videos to annotate")
        elif not queries:
            log.warning("Everything is tagged already; --all proposes the tags that are missing")
        elif not any(voting for voting, _ in library.tags.labels.values()):
            log.warning(
                "No picture has a tag to learn from. Give some keywords in your photo manager, or use "
                "--tags FILE, --folder-tags or `regiontag accept PHOTO --tag WORD`."
            )
        results = work.annotate(
            queries, scope, chosen, detach, top=top, min_score=min_score, exhaustive=exhaustive
        )
        results.failures[:0] = failures
        return results

    def search(
        self,
        queries: Paths,
        *,
        within: Paths = (),
        tag: str | None = None,
        box: Box | None = None,
        method: str = DEFAULT_METHOD,
        keypoints: str = "sift",
        top: int = 10,
        exhaustive: bool = False,
        detach: bool = False,
    ) -> Results[SearchResult]:
        """Ranks the collection for each query file, or each file in a query folder. Queries are not added.

        `within` is added first, and only it is searched; with `tag`, only pictures that have the tag are.
        `box` is x, y, width and height in the upright original's pixels.
        """
        chosen, scope, asked = find_method(method, keypoints), absolute_paths(within), absolute_paths(queries)
        _require_positive(top)
        require_paths(asked)
        files, failures = read_queries(asked)
        if box and (min(box[2:]) < 1 or any(file.kind == "video" for file in files.values())):
            raise RegiontagError("a box needs a photo as its query, and a width and height of at least 1")
        failures += self._scan(scope, None, False)[0].failures if scope else []
        results = self.open()[1].search(
            files, scope, chosen, box, detach, tag, top=top, exhaustive=exhaustive
        )
        results.failures[:0] = failures
        if not results and not detach:
            causes = [
                f"{each.path}: {each.cause}" for each in results.failures if not scope or each.path in asked
            ]
            raise RegiontagError(causes[0] if causes else "no readable picture or video among the queries")
        return results

    def similar(
        self,
        id: str,
        *,
        tag: str | None = None,
        box: Box | None = None,
        method: str = DEFAULT_METHOD,
        top: int = 10,
    ) -> Results[SearchResult]:
        """`search` with a photo or shot of the collection as the query. Only a box needs its file."""
        library, work = self.open()
        if not (path := library.path(item_of(id))):
            raise RegiontagError(f"the collection has no photo or shot {id}")
        _require_positive(top)
        if box and library.files.media[path].kind == "video":
            raise RegiontagError("a box needs a photo as its query")
        results = work.search(
            {path: library.files.media[path]},
            [],
            find_method(method),
            box,
            False,
            tag,
            keep_box=True,
            top=top,
        )
        if id != item_of(id):
            results[:] = [each for each in results if each.start == library.times(id)[0]]
        return results

    def duplicates(self, *, detach: bool = False) -> Results[list[Duplicate]]:
        """Groups of files that hold one picture, most pixels first. `failures` were not compared."""
        return self.open()[1].duplicates(detach)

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
        """What the cues see in a picture, or match between two.

        With `tag`, the photos behind that proposal. `at` is a time in seconds, and picks a video's shot.
        """
        from regiontag.explaining import explain

        return explain(self, picture, other, method=method, keypoints=keypoints, tag=tag, at=at)

    def evaluate(
        self,
        *,
        methods: str | Sequence[str] = (),
        truth: PathName | None = None,
        task: Literal["annotate", "search", "both"] = "both",
        top: int = 5,
        at: int = 30,
        sample: int | None = None,
        keypoints: str = "sift",
        exhaustive: bool = False,
    ) -> "Evaluation":
        """How well each method tags and searches: on the tagged photos left out in turn, or on `truth`."""
        from regiontag.evaluating import evaluate

        return evaluate(
            self,
            methods=methods,
            truth=truth,
            task=task,
            top=top,
            at=at,
            sample=sample,
            keypoints=keypoints,
            exhaustive=exhaustive,
        )

    def entries(self, paths: Paths = ()) -> list[Entry]:
        library, _ = self.open()
        return list(list_entries(library, self._known(library, paths)))

    def remove(self, paths: Paths) -> int:
        """Forgets the files and all that was derived from them, and returns how many. No file is deleted."""
        from regiontag.library.removing import remove_paths

        library, work = self.open()
        named = absolute_paths(paths)
        known = self._known(library, named) if named else []
        remove_paths(library, known)
        work.forget()
        return len(known)

    def review(self) -> "Review":
        """Pages of proposals by tag, the pictures worth reviewing, and re-scoring in the background."""
        from regiontag.reviewing import Review

        return Review(self)

    def _scan(
        self,
        paths: list[str],
        tags: PathName | None,
        folder_tags: bool,
        exclude: str | Sequence[str] = (),
        include: str | Sequence[str] = (),
    ) -> tuple[Added, TagTable | None]:
        """Bad arguments are refused before a collection is created."""
        table = TagTable(sources.absolute(tags)) if tags else None
        require_paths(paths, known=self._has_files_under)
        added = add_paths(
            self.open(create=True)[0],
            paths,
            table,
            folder_tags,
            self._progress,
            several(exclude),
            several(include),
        )
        counts = {name: getattr(added, name) for name in ("new", "changed", "moved", "unchanged", "missing")}
        skipped = [f"skipped {count:,}: {reason}" for reason, count in added.skipped.items()]
        found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
        log.info("Files: %s", "; ".join([found, *skipped]))
        return added, table

    def _has_files_under(self, path: str) -> bool:
        """An unplugged drive is no mistake in the command."""
        with contextlib.suppress(RegiontagError):
            return bool(self.open()[0].files.under([path]))
        return False


def _require_positive(top: int | None) -> None:
    if top is not None and top < 1:
        raise RegiontagError("top must be at least 1")
