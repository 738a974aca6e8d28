"""Turns what the reducer stored into records, with the paths that the files have now."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from regiontag.library.library import Library
from regiontag.library.tags import ignore_list, tag_record_key
from regiontag.records import Annotation, Failure, Hit, ProposedTag, SearchResult
from regiontag.tagfiles.names import is_ignored
from regiontag_core import sources
from regiontag_core.store.inputs import item_of
from regiontag_orchestrator.manifest import Finish, Manifest
from regiontag_workers.task import output_key

#: A subject's record, as `tasks/reduce.py` describes it, with the `unit` that it is for.
Stored = dict[str, Any]
_NEIGHBOURS = 4


class Presenter:
    def __init__(self, library: Library) -> None:
        self._library = library

    def stored(self, manifest: Manifest, finish: Finish) -> dict[str, Stored]:
        """A shot takes the best of what its keyframes found."""
        records: dict[str, Stored] = {}
        for digest in finish.results:
            for unit, record in self._library.store.get_json(output_key("reduce", digest)).items():
                record |= {"unit": unit, "method": manifest.method}
                first = records.setdefault(record["subject"], record)
                if first is not record:
                    first["hits"] = _best_of_each(first["hits"] + record["hits"], score_at=2)
                    first["tags"] = _best_of_each(first.get("tags", []) + record.get("tags", []), score_at=1)[
                        : manifest.top
                    ]
        return records

    def annotations(self, paths: Iterable[str], records: dict[str, Stored]) -> Iterator[Annotation]:
        """Tags that have been accepted or rejected since the job are no longer proposals."""
        files = self._library.files
        for path in sorted(paths):
            item = files.item(path)
            if files.media[path].kind != "video":
                if item in records:
                    yield self.annotation(path, records[item])
                continue
            found = (records.get(shot.subject) for shot in self._library.shots(item))
            shots = [self.annotation(path, record) for record in found if record]
            summary = _video_tags(shots)
            yield from (replace(shot, video_tags=summary) for shot in shots)

    def annotation(self, path: str, record: Stored) -> Annotation:
        subject, decided = record["subject"], self._library.settled
        ignored = self._library.view("ignored", ("ignore",), lambda: ignore_list(self._library.catalogue))
        tags = [
            ProposedTag(tag, score, cue, self._hits(support, self._one_path))
            for tag, score, cue, support in record["tags"]
            if not any(tag_record_key(each, tag) in decided for each in (subject, item_of(subject)))
            if not is_ignored(tag, ignored)
        ]
        neighbours = self._hits(record["hits"][:_NEIGHBOURS], self._one_path)
        facts = (subject, record["unit"], record["method"], record.get("teaches", 0.0))
        return Annotation(path, tags, neighbours, *facts, *self._library.times(subject))

    def blank(self, items: Iterable[str], manifest: Manifest, finish: Finish) -> dict[str, Stored]:
        """Records for queries that had nothing to be matched against."""
        return {
            subject: {"subject": subject, "unit": unit, "method": manifest.method, "tags": [], "hits": []}
            for item in items
            if item not in finish.unusable
            for subject, unit in [(shot.subject, shot.keyframes[0]) for shot in self._library.shots(item)]
            or [(item, item)]
        }

    def search_results(
        self,
        queries: Sequence[tuple[str, str]],
        within: Sequence[str],
        tag: str | None,
        records: dict[str, Stored],
        top: int,
    ) -> Iterator[SearchResult]:
        """`queries` are paths with their items. Copies of a query are hits, and the query is not."""
        by_item: dict[str, list[Stored]] = defaultdict(list)
        for subject, record in records.items():
            by_item[item_of(subject)].append(record)

        def paths_of(item: str) -> list[str]:
            return [
                path
                for path in self._library.files.paths_of.get(item, ())
                if not within or any(sources.relative_to(path, folder) is not None for folder in within)
            ]

        for query, item in queries:
            for record in by_item[item]:
                subject, hits = record["subject"], record["hits"]
                own = [
                    subject,
                    item if subject == item else record["unit"],
                    max([1.0, *(hit[2] for hit in hits[:1])]),
                ]
                copies = [
                    hit for hit in self._hits([own], paths_of) if not sources.same_file(hit.path, query)
                ]
                if copies and tag and item not in self._library.tags.carriers(tag):
                    copies = []
                found = [hit for hit in copies + self._hits(hits, paths_of) if hit.path != query][:top]
                yield SearchResult(query, found, record["unit"], *self._library.times(subject))

    def failures(self, unusable: dict[str, str], queries: Iterable[Sequence[str]] = ()) -> list[Failure]:
        """`queries` are the paths of inputs that need not be in the collection, each with its input's id."""
        paths = {(path, name) for name in unusable for path in self._library.files.paths_of.get(name, ())}
        paths.update((path, name) for path, name in queries if name in unusable)
        return [Failure(path, unusable[name]) for path, name in sorted(paths)]

    def _one_path(self, item: str) -> list[str]:
        return [path] if (path := self._library.path(item)) else []

    def _hits(self, pictures: Iterable[Sequence[Any]], paths_of: Callable[[str], list[str]]) -> list[Hit]:
        return [
            Hit(path, score, subject, unit, *self._library.times(subject))
            for subject, unit, score in pictures
            for path in paths_of(item_of(subject))
        ]


def _best_of_each(entries: list[list[Any]], score_at: int) -> list[list[Any]]:
    best: dict[str, list[Any]] = {}
    for entry in sorted(entries, key=lambda entry: -entry[score_at]):
        best.setdefault(entry[0], entry)
    return list(best.values())


def _video_tags(shots: list[Annotation]) -> dict[str, float]:
    lengths = [(shot.end or 0.0) - (shot.start or 0.0) or 1e-6 for shot in shots]
    seconds: Counter[str] = Counter()
    for shot, length in zip(shots, lengths, strict=True):
        seconds.update({proposed.tag: length for proposed in shot.tags})
    return {tag: round(covered / sum(lengths), 3) for tag, covered in seconds.most_common()}
