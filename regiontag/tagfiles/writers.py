"""Exports as tables: CSV, JSON Lines and Parquet."""

import csv
import json
from collections.abc import Iterable
from itertools import islice
from typing import Any, BinaryIO, TextIO

from regiontag.tagfiles.cells import join_tags, spreadsheet_safe
from regiontag.tagfiles.export_record import ExportRecord

_ROWS_A_GROUP = 50_000


def write_csv(records: Iterable[ExportRecord], out: TextIO) -> None:
    """A row a record. The `proposed` column is not read back."""
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["path", "tags", "proposed", "scores", "rejected", "start", "end"])
    for record in records:
        proposed = join_tags(tag for tag, _ in record.proposed)
        scores = "; ".join(f"{score:.3f}" for _, score in record.proposed)
        times = ("" if time is None else f"{time:.3f}" for time in (record.start, record.end))
        path, tags, rejected = spreadsheet_safe(record.path), record.tags, record.rejected
        writer.writerow([path, join_tags(tags), proposed, scores, join_tags(rejected), *times])


def write_jsonl(records: Iterable[ExportRecord], out: TextIO) -> None:
    for record in records:
        out.write(encodable(json.dumps(_as_object(record), ensure_ascii=False)) + "\n")


def write_parquet(records: Iterable[ExportRecord], out: BinaryIO) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    proposal = pa.struct({"tag": pa.string(), "score": pa.float64()})
    tags, seconds = pa.list_(pa.string()), pa.float64()
    columns = {"path": pa.string(), "tags": tags, "proposed": pa.list_(proposal), "rejected": tags}
    schema = pa.schema({**columns, "start": seconds, "end": seconds})
    rows = ({**_as_object(record), "path": encodable(record.path)} for record in records)
    with pq.ParquetWriter(out, schema) as writer:
        while group := list(islice(rows, _ROWS_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _as_object(record: ExportRecord) -> dict[str, Any]:
    proposed = [{"tag": tag, "score": float(score)} for tag, score in record.proposed]
    times = {} if record.start is None else {"start": record.start, "end": record.end}
    return {
        "path": record.path,
        "tags": record.tags,
        "proposed": proposed,
        "rejected": record.rejected,
        **times,
    }


def encodable(text: str) -> str:
    """Escapes the stray bytes of a file name that is not UTF-8, in a way that JSON reads back."""
    return text.encode("utf-8", "backslashreplace").decode()
