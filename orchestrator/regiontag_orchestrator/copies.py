"""Plans the stages from descriptors to verdicts on the pairs that may be duplicates."""

from collections import defaultdict
from collections.abc import Iterator

from regiontag_core import layout
from regiontag_core.ids import ItemId, PictureId, digest
from regiontag_core.store.packs import PACKS, Note, Pack
from regiontag_core.verdicts import VERDICT, Compared
from regiontag_orchestrator.describing import Describer
from regiontag_orchestrator.manifest import Manifest
from regiontag_orchestrator.references import Corpus, located, put_list
from regiontag_orchestrator.runner import StageRunner, blocks
from regiontag_orchestrator.scoring import BLOCK, Matching
from regiontag_workers.task import OutlineTask, Pair, Shortlisted, ShortlistTask, VerifyTask

_OUTLINES = 512
#: Pairs in a task. They share their larger picture, which is decoded once.
_PAIRS = 8


def find_copies(
    manifest: Manifest, runner: StageRunner, describer: Describer, corpus: Corpus, answers: str
) -> dict[str, str]:
    """Notes what each photo was `Compared` to. Returns those whose files could not be read for a verdict."""
    packs, found = runner.packs, _shortlist(manifest, runner, describer, corpus)
    pairs: dict[tuple[ItemId, ItemId], Pair] = {}
    for larger, smaller, placements in (pair for picture in corpus.pictures for pair in found[picture].pairs):
        known = pairs.setdefault((larger, smaller), Pair(larger, smaller, [])).placements
        known += [each for each in placements if each not in known]
    # A verdict is named after its pair, so a later job reads only the files of new pairs.
    named = {digest(pair): pair for pair in pairs.values()}
    undecided = [named[name] for name in named.keys() - packs.notes(VERDICT, named).keys()]
    runner.run("verify", len(undecided), _verifications(describer, undecided))
    compared = {picture: Compared(each.width, each.height, {}) for picture, each in found.items()}
    verdicts, pack = packs.notes(VERDICT, named), Pack()
    for name, pair in named.items():
        if name in verdicts:
            compared[pair.larger].verdicts[pair.smaller] = verdicts[name]
    for picture, each in compared.items():
        pack.note(Note(answers, Compared), picture, each)
    packs.write(pack)
    return {name: cause for name, cause in runner.unusable.items() if name in compared}


def _shortlist(
    manifest: Manifest, runner: StageRunner, describer: Describer, corpus: Corpus
) -> dict[str, Shortlisted]:
    packs, folder, cue = runner.packs, manifest.folder, manifest.request.preset.pair_cue or ""
    outlines, shortlisted = f"outline/{corpus.id}", Note(f"shortlisted/{corpus.id}", Shortlisted)
    done = packs.notes(shortlisted)
    if not (queries := [query for query in corpus.voters if query.picture not in done]):
        return done
    lacking = sorted(set(corpus.pictures).difference(packs.held(outlines, corpus.pictures)))
    outlining = (
        OutlineTask(
            folder=folder,
            originals=describer.originals(each),
            descriptors=located(packs, layout.descriptor(cue), each),
            output=outlines,
        )
        for each in blocks(lacking, _OUTLINES)
    )
    runner.run("outline", len(lacking), outlining)
    key = put_list(packs.store, located(packs, outlines, corpus.pictures))
    batches = map(Matching(manifest, runner, describer, corpus).batch, blocks(queries, BLOCK))
    runner.run(
        "shortlist",
        len(queries),
        (ShortlistTask(folder=folder, batch=each, output=shortlisted.kind, outlines=key) for each in batches),
    )
    return packs.notes(shortlisted)


def _verifications(describer: Describer, pairs: list[Pair]) -> Iterator[VerifyTask]:
    by_larger = defaultdict(list)
    for pair in sorted(pairs):
        by_larger[pair.larger].append(pair)
    for item, own in by_larger.items():
        for each in blocks(own, _PAIRS):
            larger, *smaller = describer.originals(
                [PictureId(item), *(PictureId(pair.smaller) for pair in each)]
            )
            yield VerifyTask(
                folder=PACKS, originals=smaller, larger=larger, pairs={pair.smaller: pair for pair in each}
            )
