"""Plans the stages that turn files into descriptors: the wanted ones, less those in the store."""

import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from regiontag_core import layout
from regiontag_core.errors import MissingObject
from regiontag_core.ids import PictureId, item_of, keyframe_id, shot_id
from regiontag_core.inputs import Input, Query, Shot
from regiontag_core.media.shots import join_windows
from regiontag_core.store.packs import ORIGINAL, PACKS, Pack
from regiontag_orchestrator.manifest import Manifest, text_id
from regiontag_orchestrator.runner import StageRunner, blocks
from regiontag_workers.task import ExtractTask, Original, ProbeTask, ReadTask, ShotsTask

#: Pictures in a task and its pack. The most take a second with `auto`, and ten with the slowest method.
_LEAST, _MOST = 8, 16
#: Twice as many go in a task where files are no larger than this on average, since each pack costs requests.
_SMALL_FILE = 400_000
#: Texts in a task. Loading the text tower takes as long as the least.
_LEAST_TEXTS, _MOST_TEXTS = 48, 256
#: So many pictures are planned at a time, which bounds the memory for it.
_AT_ONCE = 1 << 14
#: The folder for some pictures' pack, and the cues that they lack.
_Group = tuple[str, tuple[str, ...]]


class Describer:
    def __init__(self, manifest: Manifest, runner: StageRunner, pages: Sequence[str]) -> None:
        self._manifest, self._runner, self._packs = manifest, runner, runner.packs
        self._files = {page: self._packs.store.get_json(page, list[Input]) for page in dict.fromkeys(pages)}
        self._page_of = {file.id: page for page, files in reversed(self._files.items()) for file in files}
        self._boxed = {file.id: file.item for files in self._files.values() for file in files if file.box}
        self._shots: dict[str, list[Shot]] = {}
        #: The ids of the private queries, and of their keyframes.
        self._private = {file.id for files in self._files.values() for file in files if file.private}

    def describe(self, cues: Sequence[str], *, previews: bool = False) -> None:
        """A preview comes with a picture's descriptors. With `previews`, a lost one is made by itself too."""
        files = [file for page, own in self._files.items() for file in own if self._page_of[file.id] == page]
        self._split_videos([file for file in files if file.video])
        groups: dict[_Group, list[PictureId]] = defaultdict(list)
        for some in blocks(files, _AT_ONCE):
            pictures = [query.picture for file in some for query in self._pictures(file)]
            stored = {cue: self._packs.held(layout.descriptor(cue), pictures) for cue in cues}
            lacking = {each: tuple(cue for cue in cues if each not in stored[cue]) for each in pictures}
            shown = self._packs.held(layout.PREVIEW, pictures) if previews else lacking
            for each in self._untried(each for each in pictures if lacking[each] or each not in shown):
                groups[self.folder([each]), lacking[each]].append(each)
        is_small = sum(file.size for file in files if not file.video) <= _SMALL_FILE * len(files)
        tasks = self._extractions(groups, _MOST * (1 + is_small))
        self._runner.run("extract", sum(map(len, groups.values())), tasks)

    def read(self, texts: Sequence[str], cue: str = "") -> None:
        """Embeds tags' names, once each, or with `cue` a search's texts, which are private."""
        named = {str(text_id(text)): text for text in texts}
        held = self._packs.held(layout.descriptor(cue) if cue else layout.TEXT, named)
        new = [each for each in named.items() if each[0] not in held]
        size = min(_MOST_TEXTS, max(_LEAST_TEXTS, math.ceil(len(new) / self._runner.slots)))
        folder = self._manifest.folder if cue else PACKS
        tasks = (ReadTask(folder=folder, texts=dict(some), cue=cue) for some in blocks(new, size))
        self._runner.run("read", len(new), tasks)

    def queries(self, pages: Sequence[str]) -> tuple[list[Query], dict[str, str]]:
        """The described pictures of the pages, in order, and the cause for each input that gave none."""
        queries, causes, unusable = [], {}, self._runner.unusable
        for file in (file for page in pages for file in self._files[page]):
            pictures = self._pictures(file)
            if not (usable := [each for each in pictures if each.picture not in unusable]):
                causes[str(file.id)] = unusable[pictures[0].picture if pictures else file.id]
            queries += usable
        return queries, causes

    def originals(self, ids: Sequence[PictureId]) -> list[Original]:
        boxed = self._boxed
        copies = self._packs.locate(ORIGINAL, [boxed.get(each, each) for each in ids])
        keyframes, previews = (self._packs.locate(kind, ids) for kind in (layout.KEYFRAME, layout.PREVIEW))
        return [
            Original(
                id,
                self._page_of.get(id, ""),
                keyframes.get(id) or copies.get(boxed.get(id, id)),
                previews.get(id),
            )
            for id in ids
        ]

    def folder(self, pictures: Iterable[PictureId]) -> str:
        """Where what is derived from them goes."""
        return PACKS if self._private.isdisjoint(pictures) else self._manifest.folder

    def _pictures(self, file: Input) -> list[Query]:
        if not file.video:
            return [Query(file.id, file.item)]
        shots = self._shots.get(file.id, ())
        return [Query(each, shot.id, number) for shot in shots for number, each in enumerate(shot.keyframes)]

    def _extractions(self, groups: dict[_Group, list[PictureId]], most: int) -> Iterator[ExtractTask]:
        left, slots = sum(map(len, groups.values())), self._runner.slots
        least = min(_LEAST, math.ceil(left / slots))
        for (folder, cues), ids in (
            (group, some) for group in groups for some in blocks(groups[group], _AT_ONCE)
        ):
            # In the order of their copies, so that a task reads one range.
            originals = sorted(self.originals(ids), key=lambda each: each.stored or ())
            start = 0
            while start < len(originals):
                # Batches shrink towards the end, so that no process idles while another has much left.
                batch = originals[start : start + min(most, max(least, left // (2 * slots)))]
                start, left = start + len(batch), left - len(batch)
                yield ExtractTask(
                    folder=folder, originals=batch, cues=cues, retried=bool(self._manifest.retrying)
                )

    def _untried(self, ids: Iterable[PictureId]) -> list[PictureId]:
        """Leaves out the inputs that have failed before, and notes why they did."""
        ids, retrying = list(dict.fromkeys(ids)), self._manifest.retrying
        again = {each for video in retrying for shot in self._shots.get(video, ()) for each in shot.keyframes}
        for id, cause in self._packs.notes(layout.FAILURE, ids).items():
            if cause and id not in retrying and id not in again:
                self._runner.unusable[id] = cause
        return [id for id in ids if id not in self._runner.unusable]

    def _split_videos(self, videos: list[Input]) -> None:
        self._shots = self._packs.notes(layout.SHOTS, [video.id for video in videos])
        keyframes = {video.id: [each.picture for each in self._pictures(video)] for video in videos}
        stored = self._packs.held(layout.KEYFRAME, [each for own in keyframes.values() for each in own])
        unsplit = self._untried(id for id, own in keyframes.items() if not own or not stored.issuperset(own))
        # A task reads only so much of a long video, and the next one goes on from there.
        while unprobed := self._usable(unsplit, self._packs.notes(layout.LENGTHS, unsplit)):
            self._runner.run("probe", len(unprobed), self._probes(unprobed))
        windows = {
            probe.originals[0].id: self._windows(probe) for probe in self._probes(self._usable(unsplit, ()))
        }
        tasks = [task for each in windows.values() for task in each if self._scanned(task) is None]
        self._runner.run("shots", len(tasks), tasks)
        joined: dict[str, Pack] = defaultdict(Pack)
        for id in self._usable(list(windows), ()):
            self._join(id, windows[id], joined[self.folder([id])])
        for folder, pack in joined.items():
            self._packs.write(pack, folder)
        self._private.update(
            each.picture for video in videos if video.private for each in self._pictures(video)
        )

    def _usable(self, ids: list[PictureId], done: Container[str]) -> list[PictureId]:
        return [id for id in ids if id not in self._runner.unusable and id not in done]

    def _probes(self, videos: list[PictureId]) -> list[ProbeTask]:
        landmarks = self._packs.locate(layout.LANDMARKS, videos)
        return [
            ProbeTask(folder=self.folder([each.id]), originals=[each], landmarks=landmarks.get(each.id))
            for each in self.originals(videos)
        ]

    def _windows(self, probe: ProbeTask) -> list[ShotsTask]:
        video = probe.originals[0].id
        duration, length = self._packs.notes(layout.LENGTHS, [video])[video]
        count = max(1, math.ceil(duration / length))
        # The last window runs over, since a container's stated duration can be short.
        return [
            ShotsTask(
                folder=probe.folder,
                originals=probe.originals,
                landmarks=probe.landmarks,
                window=n,
                start=n * length,
                end=(n + 1 + (n == count - 1)) * length,
            )
            for n in range(count)
        ]

    def _scanned(self, task: ShotsTask) -> layout.Window | None:
        """What the task found, unless any of it is lost."""
        video = task.originals[0].id
        if (window := self._packs.note(layout.window(task.window), video)) is None:
            return None
        keyframes = {keyframe_id(item_of(video), time) for time in window.keyframes}
        return window if self._packs.held(layout.KEYFRAME, keyframes) == keyframes else None

    def _join(self, video: PictureId, tasks: list[ShotsTask], pack: Pack) -> None:
        if len(windows := list(filter(None, map(self._scanned, tasks)))) < len(tasks):
            raise MissingObject(f"{layout.VIDEO}/{video}")
        cuts, times = (
            [t for each in windows for t in each.cuts],
            [t for each in windows for t in each.keyframes],
        )
        item, stretches = item_of(video), join_windows(cuts, times, max(each.end for each in windows))
        if shots := [
            Shot(shot_id(item, a), a, b, [keyframe_id(item, t) for t in at]) for a, b, at in stretches
        ]:
            self._shots[video] = shots
            pack.note(layout.SHOTS, video, shots)
        else:
            self._runner.unusable[video] = "no frame of the video can be decoded"
        pack.note(layout.FAILURE, video, self._runner.unusable.get(video, ""))
