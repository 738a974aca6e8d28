"""Proposes tags, and shows the proposals."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from regiontag.actions.dispatch import Dispatcher, Ended
from regiontag.actions.drafts import Draft, draft
from regiontag.actions.vocabulary import settle_starter, wording_of
from regiontag.catalogue.catalogue import Catalogue, Subject
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.records import Annotation, Hit, ProposedTag
from regiontag_core.answers import Answer, Neighbour, by_subject
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import ItemId, SubjectId, item_of
from regiontag_core.methods import METHODS
from regiontag_orchestrator.manifest import Request

log = logging.getLogger("regiontag")

_NEIGHBOURS = 4


def draft_annotate(dispatcher: Dispatcher, request: Request) -> Draft:
    """Every tagged item votes."""
    catalogue, tags = dispatcher.catalogue, dispatcher.catalogue.tags()
    labelling, items = tags.labelling(), catalogue.files.leads_under(request.scope)
    wording = None
    if request.preset.reads_words:
        settle_starter(catalogue)
        wording = wording_of(catalogue, labelling, with_starter=True)
    if request.only_vocabulary and not (wording and wording.listed):
        raise RegiontagError(
            "--only-vocabulary needs a vocabulary: give --vocabulary FILE, or use `regiontag tags add`"
        )
    if request.selection == "unimported":
        taggings = tags.of()
        queries = [item for item in items if not taggings[item].has_imported]
    else:
        queries = [
            item
            for item in items
            if request.selection == "all" or not (item in labelling and labelling[item].tags)
        ]
        _say_if_pointless(items, queries, bool(wording or tags.voters()))
    references = list(dict.fromkeys(map(item_of, labelling))) if queries else []
    return draft(
        catalogue, dispatcher.uploader, request, queries, references, labelling, wording if queries else None
    )


def present_annotations(catalogue: Catalogue, ended: Ended) -> list[Annotation]:
    """`top` and `min_score` choose among a job's answers. They never change what is stored."""
    request, preset = ended.manifest.request, ended.manifest.request.preset
    shown = by_subject(
        replace(each, tags=preset.shown(each.tags, request.top, request.min_score))
        for each in ended.answers(Answer).values()
    )
    answers = {each.id: (preset.name, replace(each, tags=each.tags[: request.top])) for each in shown}
    return annotations(catalogue, catalogue.files.under(request.scope), answers)


def stored_annotations(
    catalogue: Catalogue, files: Sequence[File], min_score: float | None
) -> list[Annotation]:
    """From the table of proposals. By default, with only the confident ones."""
    catalogue.proposals.refresh()
    answers = {
        id: (
            method,
            replace(
                answer, tags=[each for each in answer.tags if each.score >= METHODS[method].floor(min_score)]
            ),
        )
        for id, (_, _, method, answer) in catalogue.proposals.of(leads_of(files)).items()
    }
    return annotations(catalogue, files, answers)


def annotations(
    catalogue: Catalogue, files: Iterable[File], answers: Mapping[SubjectId, tuple[str, Answer]]
) -> list[Annotation]:
    """For those of the files' subjects that have a method's answer, with the proposals that are open."""
    tags, items, records = catalogue.tags(), set(map(item_of, answers)), []
    taggings = tags.of(items)
    shown = (
        each
        for _, answer in answers.values()
        for each in (answer.neighbours, *(tag.support for tag in answer.tags))
    )
    found = catalogue.find({neighbour.id for each in shown for neighbour in each})

    def hits(neighbours: Iterable[Neighbour]) -> list[Hit]:
        return [hit(found[each.id], each) for each in neighbours if each.id in found]

    def annotation(subject: Subject, method: str, answer: Answer) -> Annotation:
        still_open = (
            each
            for each in answer.tags
            if taggings[subject.id].is_open(each.tag) and not tags.is_ignored(each.tag)
        )
        proposed = [ProposedTag(tag, score, cue, hits(support)) for tag, score, cue, support in still_open]
        neighbours = hits(answer.neighbours[:_NEIGHBOURS])
        return Annotation(
            subject.path,
            proposed,
            neighbours,
            subject.id,
            answer.picture,
            method,
            answer.teaches,
            subject.start,
            subject.end,
        )

    # A Live Photo's clip is not listed beside its photo.
    listed = (file for file in files if file.lead in items and not file.is_live_clip)
    for _, subjects in catalogue.subjects(listed):
        own = [annotation(subject, *answers[subject.id]) for subject in subjects if subject.id in answers]
        summary = None if subjects[0].start is None else _video_tags(own)
        records += own if summary is None else [replace(shot, video_tags=summary) for shot in own]
    return records


def hit(subject: Subject, neighbour: Neighbour) -> Hit:
    return Hit(subject.path, neighbour.score, neighbour.id, neighbour.picture, subject.start, subject.end)


def _video_tags(shots: list[Annotation]) -> dict[str, float]:
    lengths = [(shot.end or 0.0) - (shot.start or 0.0) or 1e-6 for shot in shots]
    seconds: Counter[str] = Counter()
    for shot, length in zip(shots, lengths, strict=True):
        seconds.update({proposed.tag: length for proposed in shot.tags})
    return {tag: round(covered / sum(lengths), 3) for tag, covered in seconds.most_common()}


def _say_if_pointless(items: list[ItemId], queries: list[ItemId], has_tags: bool) -> None:
    if not items:
        log.warning("There are no pictures or videos to annotate")
    elif not queries:
        log.warning("Everything is tagged already; --all proposes the tags that are missing")
    elif not has_tags:
        log.warning(
            "No picture has a tag to learn from. Give some keywords in your photo manager, or use "
            "--tags FILE, --folder-tags or `regiontag accept PHOTO --tag WORD`. With the method auto, "
            "--starter and --vocabulary need no example."
        )
