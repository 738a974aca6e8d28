"""Turns a request and the state of the collection into a job's manifest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from regiontag.actions.uploading import Uploader
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.rows import Sample
from regiontag_core.ids import ItemId, digest
from regiontag_core.inputs import Input, Labelling
from regiontag_core.words.wording import Wording
from regiontag_orchestrator.manifest import LISTS, SNAPSHOT_SAMPLE, Manifest, Request, Snapshot
from regiontag_orchestrator.references import listed
from regiontag_orchestrator.runner import blocks

_PAGE = 1024


class Draft(NamedTuple):
    manifest: Manifest
    #: The content of the lists that it names, by key.
    lists: dict[str, bytes]


def pages(inputs: Sequence[Input], folder: str = LISTS) -> dict[str, bytes]:
    return dict(listed(page, folder) for page in blocks(inputs, _PAGE))


def draft(
    catalogue: Catalogue,
    uploader: Uploader,
    request: Request,
    queries: Sequence[ItemId],
    references: Sequence[ItemId] = (),
    labelling: Labelling | None = None,
    wording: Wording | None = None,
) -> Draft:
    """Also uploads the copies that the job needs, all together, so that their size is stated once."""
    sample = current_sample(catalogue) if references or wording else None
    files = catalogue.files.one_each({*queries, *references, *(sample.items if sample else ())})
    inputs = {row.item: row for row in uploader.provide(list(files.values()))}

    def pages_of(items: Iterable[ItemId]) -> dict[str, bytes]:
        return pages([inputs[item] for item in items if item in inputs])

    asked, matched, sampled = map(pages_of, (queries, references, sample.items if sample else ()))
    snapshot = Snapshot(sample.id, list(sampled), sample.size) if sample else None
    manifest, lists = (
        Manifest(request, list(asked), list(matched), snapshot=snapshot),
        asked | matched | sampled,
    )
    if labelling is not None:
        key, lists[key] = listed(labelling)
        voting = [(subject, bool(label.tags)) for subject, label in labelling.items()]
        group = digest(manifest.references, voting, request.preset, request.exhaustive, sample and sample.id)
        manifest = replace(manifest, labels=key, group=group[:12])
    if wording:
        key, lists[key] = listed(wording)
        manifest = replace(manifest, words=key)
    return Draft(manifest, lists)


def current_sample(catalogue: Catalogue, *, renew: bool = False) -> Sample:
    """The one in use, unless the collection or its tagged part has doubled since that was taken."""
    taken, size, tagged = catalogue.sample(), catalogue.files.count(), catalogue.tags().voters()
    if renew or not taken or size >= 2 * max(taken.size, 1) or tagged >= 2 * max(taken.tagged, 1):
        # Ids are hashes, so the lowest are a random sample, and the same one on every machine.
        taken = Sample(
            "current",
            catalogue.files.items()[:SNAPSHOT_SAMPLE],
            size,
            tagged,
            (taken.refits if taken else 0) + renew,
        )
        catalogue.write([taken])
    return taken
