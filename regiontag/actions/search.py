"""Ranks the collection for some pictures or texts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from regiontag.actions.annotate import hit
from regiontag.actions.dispatch import Dispatcher, Ended
from regiontag.actions.drafts import Draft, current_sample, draft
from regiontag.actions.queries import Queries
from regiontag.catalogue.catalogue import Catalogue, Subject
from regiontag.catalogue.files import FILE_TABLES
from regiontag.catalogue.rows import File
from regiontag.catalogue.tags import TAG_TABLES
from regiontag.records import Hit, Results, SearchResult
from regiontag_core import layout, sources
from regiontag_core.answers import Answer, Neighbour, by_subject
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import PictureId, SubjectId, inherited, item_of
from regiontag_core.inputs import Box, Label
from regiontag_core.methods import CONFIDENT
from regiontag_orchestrator.manifest import Request, text_id


def search(
    dispatcher: Dispatcher,
    request: Request,
    queries: Sequence[File],
    box: Box | None,
    detach: bool = False,
    keep_box: bool = False,
) -> Results[SearchResult]:
    with Queries(dispatcher, detached=detach) as held:
        return dispatcher.run(
            lambda: held.put_to(draft_searched(dispatcher, request), request, queries, box, keep_box),
            present_hits,
            detach,
        )


def similar(
    dispatcher: Dispatcher, request: Request, id: SubjectId, box: Box | None
) -> Results[SearchResult]:
    if (file := dispatcher.catalogue.files.one_each([item_of(id)]).get(item_of(id))) is None:
        raise RegiontagError(f"the collection has no photo or shot {id}")
    if box and file.kind == "video":
        raise RegiontagError("a box needs a photo as its query")
    results = search(dispatcher, request, [file], box, keep_box=True)
    if id != file.item:
        shot = dispatcher.catalogue.find([id]).get(id)
        results[:] = [each for each in results if shot and each.start == shot.start]
    return results


def draft_searched(dispatcher: Dispatcher, request: Request) -> Draft:
    """Without its queries. It is kept for the searches that follow."""
    catalogue, tag = dispatcher.catalogue, request.tag

    def build() -> Draft:
        items, labelling = catalogue.files.leads_under(request.scope), None
        if tag:
            labelling = {id: Label([tag] * has) for id, has in catalogue.tags().carrying(tag).items()}
            carriers = set(map(item_of, labelling))
            items = [item for item in items if item in carriers]
        return draft(catalogue, dispatcher.uploader, request, (), items, labelling)

    sample = current_sample(catalogue).id if catalogue.files.count() else None
    return catalogue.db.view(
        "searched", (*(TAG_TABLES if tag else FILE_TABLES), "sources"), build, (request.scope, tag, sample)
    )


def present_hits(catalogue: Catalogue, ended: Ended) -> list[SearchResult]:
    """Copies of a query are hits, and the query is not."""
    request, answers, results = ended.manifest.request, defaultdict(list), []
    for answer in by_subject(ended.answers(Answer).values()):
        answers[item_of(answer.id)].append(answer)
    items = {
        *answers,
        *(item_of(each.id) for own in answers.values() for answer in own for each in answer.neighbours),
    }
    copies, within = catalogue.files.led_by(items), request.scope
    shots = {shot.id: shot for video in ended.packs.notes(layout.SHOTS, items).values() for shot in video}
    carrying = catalogue.tags().carrying(request.tag) if request.tag and copies.keys() & answers else None

    def subject(path: str, of: Answer | Neighbour) -> Subject:
        return Subject(path, of.id, of.picture, *(shots[of.id][1:3] if of.id in shots else ()))

    def hits(neighbours: Iterable[Neighbour]) -> list[Hit]:
        return [
            hit(subject(file.path, each), each)
            for each in neighbours
            for file in copies.get(item_of(each.id), ())
            if not file.is_companion
            and (not within or any(sources.relative_to(file.path, folder) is not None for folder in within))
        ]

    for text in request.texts:
        (answer,) = answers[item_of(text_id(text))]
        best = hits(answer.neighbours)[: request.top]
        results.append(SearchResult(text, best, "", fits=bool(best) and best[0].score >= CONFIDENT))
    for path, item, _ in request.asked:
        for answer in sorted(answers[item], key=lambda each: subject(path, each).start or 0):
            score = max([1.0, *(each.score for each in answer.neighbours[:1])])
            itself = Neighbour(answer.id, score, answer.picture if answer.id in shots else PictureId(item))
            own = hits([itself]) if carrying is None or inherited(carrying, answer.id) else []
            found = [each for each in own if not sources.same_file(each.path, path)] + hits(answer.neighbours)
            best = [each for each in found if each.path != path][: request.top]
            results.append(SearchResult(path, best, *subject(path, answer)[2:]))
    return results
