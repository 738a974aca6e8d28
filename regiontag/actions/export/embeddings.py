"""Each photo's and shot's embedding."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import safetensors.numpy

from regiontag.actions.add import undescribed
from regiontag.actions.dispatch import Dispatcher
from regiontag.actions.jobs import run_request
from regiontag.actions.listing import known_files
from regiontag.catalogue.catalogue import Catalogue
from regiontag.records import Embedding, Failure, Results
from regiontag.tagfiles.writers import encodable
from regiontag_core import layout
from regiontag_core.cues import CUES
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import ItemId, PictureId
from regiontag_core.vision.embedding_vectors import CONTENT, to_unit
from regiontag_orchestrator.manifest import Request
from regiontag_orchestrator.runner import blocks

_FILES_AT_ONCE = 5000


class Embeddings:
    """Describes the pictures that the method has not, and then reads them a block at a time."""

    def __init__(self, dispatcher: Dispatcher, request: Request) -> None:
        self._catalogue, self._cue = dispatcher.catalogue, request.preset.cues[0]
        if CUES[self._cue].drawn_as != "embedding":
            raise RegiontagError(f"{request.method} has no embedding; choose the method auto or fast")
        self._files = sorted(known_files(self._catalogue, request.scope), key=lambda file: file.path)
        self.failures = [Failure(file.path, file.error) for file in self._files if file.error]
        self._catalogue.packs.refresh()
        if undescribed(self._catalogue, request):
            self.failures += run_request(dispatcher, request, False).failures

    def all(self) -> Results[Embedding]:
        return Results((each for block in self._blocks() for each in block), self.failures)

    def write_parquet(self, out: BinaryIO) -> int:
        import pyarrow as pa
        import pyarrow.parquet as pq

        columns = {"path": pa.string(), "id": pa.string(), "vector": pa.list_(pa.float32(), CONTENT.stop)}
        model = CUES[self._cue].model
        assert model
        schema = pa.schema(
            columns | {"start": pa.float64(), "end": pa.float64()}, {"model": model.source.repository}
        )
        count = 0
        with pq.ParquetWriter(out, schema) as writer:
            for block in self._blocks():
                table = {name: [getattr(each, name) for each in block] for name in schema.names}
                writer.write_table(pa.table(table | {"path": list(map(encodable, table["path"]))}, schema))
                count += len(block)
        return count

    def _blocks(self) -> Iterator[list[Embedding]]:
        for files in blocks(
            [file for file in self._files if file.item and not file.is_live_clip], _FILES_AT_ONCE
        ):
            subjects = [each for _, own in self._catalogue.subjects(files) for each in own]
            keyframes = _keyframes(self._catalogue, [file.lead for file in files if file.kind == "video"])
            pictures = {each.id: keyframes.get(each.id, [each.picture]) for each in subjects}
            stored = self._catalogue.packs.read_each(
                layout.descriptor(self._cue), {each for own in pictures.values() for each in own}
            )
            vectors = {
                name: to_unit(safetensors.numpy.load(data)["content"]) for name, data in stored.items()
            }
            yield [
                Embedding(path, id, to_unit(np.sum(own, axis=0)), start, end)
                for path, id, _, start, end in subjects
                if (own := [vectors[each] for each in pictures[id] if each in vectors])
            ]


def _keyframes(catalogue: Catalogue, videos: Sequence[ItemId]) -> dict[str, list[PictureId]]:
    return {shot.id: shot.keyframes for shots in catalogue.shots(videos).values() for shot in shots}
