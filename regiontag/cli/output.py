"""Records as a table, JSON Lines or CSV, on standard output."""

import csv
import dataclasses
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from regiontag.cli.options import OutputFormat
from regiontag.cli.terminal import printable, report_failures, say
from regiontag.records import Added, Annotation, Duplicate, Entry, Hit, Results, SearchResult, Tag
from regiontag.tagfiles.cells import join_tags, spreadsheet_safe

_TABLE_ROWS = 60
_SUMMARY_TAGS = 20


def show_job(results: Results[Any], format: OutputFormat, strict: bool, detached: bool) -> None:
    if detached:
        print(results.job)
        say(f"See `regiontag status {results.job} --watch`, then `regiontag results {results.job}`.")
    elif results or results.kind != "add":
        _SHOW[results.kind](results, format)
    report_failures(results.failures, strict)


def print_jsonl(records: Iterable[Any]) -> None:
    sys.stdout.writelines(json.dumps(record, default=_plain) + "\n" for record in records)


def print_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(
        [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], summary: Iterable[str] = ()) -> None:
    """`summary` stands in for the rows that a long table leaves out."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if not rows:
        return
    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows[:_TABLE_ROWS]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")
    if len(rows) > _TABLE_ROWS:
        print(f"… and {len(rows) - _TABLE_ROWS:,} more rows; --format jsonl or csv gives them all.")
        print(*map(printable, summary), sep="\n", end="\n" if summary else "")


def show_annotations(annotations: Sequence[Annotation], format: OutputFormat) -> None:
    if format == "jsonl":
        return print_jsonl(annotations)
    if format == "csv":
        return print_csv(
            ("path", "start", "end", "tags", "scores", "neighbours"),
            (
                (
                    *(each.path, each.start, each.end),
                    join_tags(tag.tag for tag in each.tags),
                    "; ".join(f"{tag.score:.4f}" for tag in each.tags),
                    join_tags(hit.path for hit in each.neighbours),
                )
                for each in annotations
            ),
        )
    tagged = sum(1 for each in annotations if each.tags)
    counts = Counter(tag.tag for each in annotations for tag in each.tags)
    summary = [f"{tagged:,} of {len(annotations):,} got tags. Most proposed: {_counted(counts)}"]
    print_table(("Picture", "Tags", "Nearest"), list(_annotation_rows(annotations)), summary)


def _annotation_rows(annotations: Sequence[Annotation]) -> Iterator[tuple[str, str, str]]:
    video = None
    for each in annotations:
        if each.video_tags is not None and each.path != video:
            video, shares = each.path, (f"{tag} {share:.0%}" for tag, share in each.video_tags.items())
            yield f"{each.path} (whole video)", ", ".join(shares) or "-", ""
        nearest = "".join(_place(os.path.basename(hit.path), hit) for hit in each.neighbours[:1])
        yield (
            _place(each.path, each),
            ", ".join(f"{tag.tag} {tag.score:.2f}" for tag in each.tags) or "-",
            nearest,
        )


def show_searches(searches: Sequence[SearchResult], format: OutputFormat) -> None:
    for search in searches:
        if search.fits is False and search.results:
            say(f"Nothing fits “{search.query}” well; its hits are only the nearest.", "yellow")
    if format == "jsonl":
        return print_jsonl(searches)
    hits = [(search, rank, hit) for search in searches for rank, hit in enumerate(search.results, 1)]
    if format == "csv":
        return print_csv(
            ("query", "query_start", "rank", "path", "start", "end", "score"),
            (
                (search.query, search.start, rank, hit.path, hit.start, hit.end, hit.score)
                for search, rank, hit in hits
            ),
        )
    if not hits:
        say("The collection has no other picture to find.")
    rows = [
        (
            _place(search.query, search) if rank == 1 else "",
            str(rank),
            f"{hit.score:.3f}",
            _place(hit.path, hit),
        )
        for search, rank, hit in hits
    ]
    print_table(("Query", "Rank", "Score", "Picture"), rows)


def show_duplicates(groups: Results[list[Duplicate]], format: OutputFormat) -> None:
    if format == "jsonl":
        return print_jsonl({"paths": [file.path for file in group], "files": group} for group in groups)
    files = [(number, file) for number, group in enumerate(groups, 1) for file in group]
    if format == "csv":
        return print_csv(
            ("group", "path", "score", "relation"),
            ((number, file.path, file.score, file.relation) for number, file in files),
        )
    rows = [
        (str(number), file.path, f"{file.width} × {file.height}" if file.width else "", file.relation)
        for number, file in files
    ]
    print_table(("Group", "Picture", "Pixels", "Relation"), rows)
    if groups:
        noun = "group" if len(groups) == 1 else "groups"
        say(f"{len(groups):,} {noun} of duplicates. A group's first file has the most pixels.")
    elif groups.failures:
        say("The answer is incomplete: no group was found, but these files were not compared.")
    else:
        say("No duplicates.")


def show_added(added: Added, format: OutputFormat) -> None:
    """A table would only repeat the notices."""
    counts = ("new", "changed", "moved", "unchanged", "missing")
    if format == "jsonl":
        print_jsonl([added])
    elif format == "csv":
        print_csv(counts, [[getattr(added, name) for name in counts]])


def show_entries(entries: Sequence[Entry], format: OutputFormat) -> None:
    if format == "jsonl":
        return print_jsonl(entries)
    if format == "csv":
        return print_csv(
            ("path", "start", "end", "status", "tags", "cause"),
            (
                (each.path, each.start, each.end, each.status, join_tags(each.tags), each.cause)
                for each in entries
            ),
        )
    rows = [
        (
            _place(each.path, each),
            f"{each.status}: {each.cause}" if each.cause else each.status,
            ", ".join(each.tags),
        )
        for each in entries
    ]
    states, tags = (
        Counter(each.status for each in entries),
        Counter(tag for each in entries for tag in each.tags),
    )
    print_table(
        ("Picture", "Status", "Tags"), rows, [f"Status: {_counted(states)}", f"Tags: {_counted(tags)}"]
    )


def show_tags(tags: Sequence[Tag], format: OutputFormat) -> None:
    if format == "jsonl":
        return print_jsonl(tags)
    if format == "csv":
        return print_csv(("tag", "count", "listed", "description"), map(dataclasses.astuple, tags))
    rows = [(each.tag, f"{each.count:,}", each.means or "by its name" * each.listed) for each in tags]
    print_table(("Tag", "Pictures", "In the vocabulary"), rows)
    if not tags:
        say("No picture has a tag, and the vocabulary is empty.")


_SHOW: dict[str, Any] = {
    "add": show_entries,
    "annotate": show_annotations,
    "search": show_searches,
    "duplicates": show_duplicates,
}


def _plain(value: Any) -> Any:
    """A field that does not apply, such as a photo's `start`, is left out."""
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    fields = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    return {name: each for name, each in fields if each is not None}


def _place(name: str, record: Annotation | Entry | Hit | SearchResult) -> str:
    return name if record.start is None else f"{name} {record.start:.1f}-{record.end:.1f} s"


def _counted(counts: Counter[Any]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(_SUMMARY_TAGS)) or "none"
