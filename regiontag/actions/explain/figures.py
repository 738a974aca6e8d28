"""The three kinds of explanation: of one picture, of a pair, and of a proposed tag."""

import functools
import math
from collections.abc import Callable, Sequence

from regiontag.actions.annotate import annotations, stored_annotations
from regiontag.actions.explain.explanation import Explanation
from regiontag.actions.explain.finding import Found, find, find_recorded, identify
from regiontag.actions.explain.layers import (
    OVERVIEW,
    PairLayers,
    compare,
    kind_of,
    learnt_by,
    overview_cues,
    picture_layers,
)
from regiontag.actions.explain.panels import HEADINGS, Canvas, matched_panel, seen_panel
from regiontag.actions.explain.sheet import Panel, lay_out
from regiontag.actions.listing import known_files
from regiontag.actions.vocabulary import meaning_of
from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.files import leads_of
from regiontag.catalogue.rows import File
from regiontag.records import Annotation, ProposedTag
from regiontag_core.answers import Answer, by_subject
from regiontag_core.cues import Drawing
from regiontag_core.errors import RegiontagError
from regiontag_core.ids import SubjectId, item_of
from regiontag_core.learning.tag_model import BY_EXAMPLES, BY_NAME
from regiontag_core.methods import METHODS, find_method
from regiontag_core.store.opening import NoCollection
from regiontag_core.store.packs import Note
from regiontag_core.tag_names import leaf_of, tag_key
from regiontag_orchestrator.jobs import Jobs
from regiontag_orchestrator.manifest import RESULTS

_LARGE, _SMALL = (640, 460), (400, 320)
_MOST_SUPPORTERS = 4


def explain(
    open_catalogue: Callable[[], Catalogue],
    paths: list[str],
    method: str | None,
    keypoints: str,
    tag: str | None,
    at: float | None,
) -> Explanation:
    """Of one path or two."""
    if at is not None and not 0 <= at < float("inf"):
        raise RegiontagError("the time of a shot is in seconds from 0")
    if tag is not None:
        if len(paths) > 1 or method is not None:
            raise RegiontagError("a tag is explained for one picture, by the method that proposed it")
        return _of_tag(open_catalogue(), paths[0], tag, at)
    if method is None and keypoints.lower() != "sift":
        raise RegiontagError("to choose keypoints, name the method region-dependent or keypoints-only")
    cues = find_method(method, keypoints).cues if method else None
    try:
        catalogue = open_catalogue()
    except NoCollection:
        catalogue = None
    files = [identify(catalogue, path) for path in paths]
    videos = [place for place, file in enumerate(files) if file.kind == "video"]
    if at and not videos:
        raise RegiontagError("a time picks a shot of a video, and no video is given")
    found = [
        find(catalogue, path, file, at if at and place == videos[0] else 0.0)
        for place, (path, file) in enumerate(zip(paths, files, strict=True))
    ]
    return (
        _of_one(found[0], cues or OVERVIEW)
        if len(paths) == 1
        else _of_pair(catalogue, found[0], found[1], cues)
    )


def _of_one(found: Found, cues: Sequence[str]) -> Explanation:
    layers, kinds = picture_layers(found.viewed, cues), set(map(kind_of, cues))
    if layers.texture:  # They decide which keypoints are dropped.
        kinds.add("texture")
    drawn = [kind for kind in HEADINGS if kind in kinds and kind != "embedding"]
    panels = [seen_panel(kind, found.viewed.picture.rgb, layers) for kind in drawn]
    summary = [f"{panel.heading}: {'; '.join(text for _, text in panel.legend)}" for panel in panels]
    return Explanation(lay_out(found.name, [], panels, len(panels)), summary, [found.path], layers, [])


def _of_pair(
    catalogue: Catalogue | None, query: Found, other: Found, chosen: Sequence[str] | None
) -> Explanation:
    cues, notes = (chosen, []) if chosen else overview_cues([query.viewed, other.viewed])
    pair = _compared(catalogue, query, other, cues)
    scores = {
        kind: f"{HEADINGS[kind]}: {links.cue} score {links.score:.3f}" for kind, links in pair.links.items()
    }
    panels = [
        _matched(scores[kind], kind, pair, query, other, _LARGE) for kind in scores if kind != "embedding"
    ]
    remarks = [scores[kind] for kind in scores if kind == "embedding"] + pair.notes + notes
    image = lay_out(f"{query.name} and {other.name}", remarks, panels, 1)
    return Explanation(
        image, [*scores.values(), *pair.notes, *notes], [query.path, other.path], pair.query, [pair]
    )


def _of_tag(catalogue: Catalogue, path: str, tag: str, at: float | None) -> Explanation:
    annotation, proposed = _proposal(catalogue, path, tag, at)
    cue = METHODS[annotation.method].cues[0] if proposed.cue in (BY_NAME, BY_EXAMPLES) else proposed.cue
    kind, taggings = kind_of(cue), catalogue.tags().of(item_of(hit.id) for hit in proposed.support)
    query, hits = find_recorded(catalogue, annotation), proposed.support[:_MOST_SUPPORTERS]
    supporters = [find_recorded(catalogue, hit) for hit in hits]
    pairs = [_compared(catalogue, query, each, [cue]) for each in supporters]
    headings = [
        f"{each.name}: {cue} {pair.links[kind].score:.3f}"
        for each, pair in zip(supporters, pairs, strict=True)
    ]
    panels = (
        [Panel(query.name, Canvas(query.viewed.picture.rgb, _SMALL).pixels)]
        if kind == "embedding" or not hits
        else []
    )
    for hit, supporter, pair, heading in zip(hits, supporters, pairs, headings, strict=True):
        if kind == "embedding":
            panel = Panel(heading, Canvas(supporter.viewed.picture.rgb, _SMALL).pixels)
        else:
            panel = _matched(heading, kind, pair, query, supporter, _SMALL if len(hits) > 1 else _LARGE)
        carried = (None, f"Tagged {', '.join(taggings[SubjectId(hit.id)].voting)}")
        panels.append(panel._replace(legend=[*panel.legend, carried]))
    title = f"Why {query.name} may be “{proposed.tag}”"
    remark = f"Score {proposed.score:.2f} by {annotation.method}. {_reason(catalogue, proposed)}"
    return Explanation(
        lay_out(title, [remark], panels, 3 if kind == "embedding" else 2),
        [title, remark, *headings],
        [query.path, *(each.path for each in supporters)],
        picture_layers(query.viewed, [cue]),
        pairs,
    )


def _reason(catalogue: Catalogue, proposed: ProposedTag) -> str:
    if proposed.cue == BY_NAME:
        words = meaning_of(catalogue, proposed.tag) or leaf_of(proposed.tag)
        also = ", more than on these tagged pictures" if proposed.support else ""
        return f"It rests on the tag's name{also}: the picture fits the words “{words}”."
    if proposed.support:
        return f"It rests on the cue {proposed.cue}, and on these tagged pictures."
    return f"It rests on the cue {proposed.cue}; no tagged picture of the collection is named for it."


def _proposal(catalogue: Catalogue, path: str, tag: str, at: float | None) -> tuple[Annotation, ProposedTag]:
    """Without a time, the shot for which the tag scores best."""
    files, offered = known_files(catalogue, [path]), list[tuple[Annotation, ProposedTag]]()
    # A job's answers are those of all its pictures, so they are read only if the table lacks the tag.
    for read in (functools.partial(stored_annotations, min_score=-math.inf), _latest_answers):
        offered += [
            (each, proposed)
            for each in read(catalogue, files)
            if at is None or (each.start or 0) <= at < (each.end or float("inf"))
            for proposed in each.tags
        ]
        if matching := [each for each in offered if tag_key(each[1].tag) == tag_key(tag)]:
            return max(matching, key=lambda each: each[1].score)
    others = ", ".join(dict.fromkeys(proposed.tag for _, proposed in offered)) or "none"
    raise RegiontagError(
        f"{tag} is not among the open proposals for {path}, which are: {others}. "
        "`regiontag annotate --top 10 PICTURE` proposes more."
    )


def _latest_answers(catalogue: Catalogue, files: list[File]) -> list[Annotation]:
    """`annotate --top` shows weaker tags than the table of proposals holds. Its job's answers have them."""
    scored, answers = catalogue.proposals.of(leads_of(files)), dict[SubjectId, tuple[str, Answer]]()
    for job, method in {(row.job, row.method) for row in scored.values()}:
        if finish := Jobs(catalogue.store).ending(job):
            packs = catalogue.packs.with_folder(f"{RESULTS}/{job}")
            found = by_subject(packs.notes(Note(finish.answers, Answer)).values())
            answers |= {
                each.id: (method, each) for each in found if each.id in scored and scored[each.id].job == job
            }
    return annotations(catalogue, files, answers)


def _compared(catalogue: Catalogue | None, query: Found, other: Found, cues: Sequence[str]) -> PairLayers:
    return compare(query.viewed, other.viewed, cues, learnt_by(catalogue, cues))


def _matched(
    heading: str, kind: Drawing, pair: PairLayers, query: Found, other: Found, room: tuple[int, int]
) -> Panel:
    sides = [(query.viewed.picture.rgb, pair.query), (other.viewed.picture.rgb, pair.other)]
    return matched_panel(heading, kind, pair.links[kind], sides, room)
