"""Plans the stages that turn files into descriptors: the wanted ones, less those in the store."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from regiontag_core.media.shots import join_windows
from regiontag_core.store import layout
from regiontag_core.store.base import Store, fanned
from regiontag_core.store.inputs import (
    StoredShot,
    keyframe_id,
    read_page,
    read_shots,
    shot_subject,
    video_key,
)
from regiontag_orchestrator.stages import StageRunner
from regiontag_workers.task import Task
from regiontag_workers.tasks.files import record_failure

#: About a second of camera photos with `auto`, and ten with the slowest method.
_BATCH = 16


@dataclass
class Units:
    """Described photos and keyframes, in the order of their pages."""

    ids: list[str] = field(default_factory=list)
    #: The subject of each unit that is not its own: a keyframe's shot, a box's photo.
    subjects: dict[str, str] = field(default_factory=dict)
    #: Inputs that gave no unit, with the cause.
    unusable: dict[str, str] = field(default_factory=dict)


class Describer:
    def __init__(self, store: Store, runner: StageRunner, pages: Sequence[str]) -> None:
        self._store, self._runner = store, runner
        self._photos: dict[str, list[str]] = {}
        self._videos: dict[str, list[str]] = {}
        self._boxes: dict[str, str] = {}
        self._shots: dict[str, list[StoredShot]] = {}
        for page in dict.fromkeys(pages):
            files = read_page(store, page)
            self._photos[page] = [file.id for file in files if not file.video]
            self._videos[page] = [file.id for file in files if file.video]
            self._boxes.update({file.id: file.item for file in files if file.box})

    def describe(self, cues: Sequence[str]) -> None:
        self._split_videos()
        groups: list[tuple[dict[str, str], list[str]]] = [
            ({"page": page}, ids) for page, ids in self._photos.items()
        ]
        for item, shots in self._shots.items():
            groups.append(({"video": item}, [unit for shot in shots for unit in shot.keyframes]))
        lacking = {
            cue: self._store.lacking(layout.descriptors(cue), (unit for _, ids in groups for unit in ids))
            for cue in cues
        }
        wanted = self._untried(set().union(*lacking.values()))
        self._runner.run("extract", len(wanted), self._extractions(groups, lacking, wanted))

    def units(self, pages: Sequence[str]) -> Units:
        units, unusable = Units(), self._runner.unusable
        for page in pages:
            for photo in self._photos[page]:
                if photo in unusable:
                    units.unusable[photo] = unusable[photo]
                    continue
                units.ids.append(photo)
                if photo in self._boxes:
                    units.subjects[photo] = self._boxes[photo]
            for video in self._videos[page]:
                frames = {
                    unit: shot.subject for shot in self._shots.get(video, ()) for unit in shot.keyframes
                }
                usable = {unit: subject for unit, subject in frames.items() if unit not in unusable}
                if not usable:
                    units.unusable[video] = unusable[next(iter(frames), video)]
                units.ids += usable
                units.subjects.update(usable)
        return units

    def _extractions(
        self, groups: list[tuple[dict[str, str], list[str]]], lacking: dict[str, set[str]], wanted: set[str]
    ) -> Iterator[Task]:
        for where, ids in groups:
            by_cues: dict[tuple[str, ...], list[str]] = defaultdict(list)
            for unit in ids:
                if unit in wanted:
                    by_cues[tuple(cue for cue in lacking if unit in lacking[cue])].append(unit)
            for cues, units in by_cues.items():
                while units:
                    # Batches shrink towards the end, so that no process idles while another has much left.
                    size = min(_BATCH, 1 + len(wanted) // (3 * self._runner.slots))
                    batch, units = units[:size], units[size:]
                    wanted.difference_update(batch)
                    yield Task("extract", batch, {"cues": cues}, where)

    def _untried(self, ids: set[str]) -> set[str]:
        """Leaves out the inputs that have failed before, and notes why they did."""
        ids = ids - self._runner.unusable.keys() if self._runner.unusable else ids
        untried = self._store.lacking(layout.FAILURES, ids)
        for failed in ids - untried:
            self._runner.unusable[failed] = self._store.get_json(fanned(layout.FAILURES, failed))["cause"]
        return untried

    def _split_videos(self) -> None:
        pages = {item: page for page, items in self._videos.items() for item in items}
        self._shots = {item: shots for item in pages if (shots := read_shots(self._store, item)) is not None}
        unsplit = sorted(self._untried(pages.keys() - self._shots.keys()))
        unprobed = unsplit
        # A task reads only so much of a long video, and the next one goes on from there.
        while unprobed := [
            item
            for item in unprobed
            if item not in self._runner.unusable and not self._store.exists(video_key(item, "info"))
        ]:
            probes = (Task("probe", [item], {}, {"page": pages[item]}) for item in unprobed)
            self._runner.run("probe", len(unprobed), probes)
        windows = {item: self._windows(item) for item in unsplit if item not in self._runner.unusable}
        tasks = [
            Task("shots", [item], window, {"page": pages[item]})
            for item, specs in windows.items()
            for window in specs
            if not self._store.exists(video_key(item, window["window"]))
        ]
        self._runner.run("shots", len(tasks), tasks)
        for item in windows.keys() - self._runner.unusable.keys():
            self._join(item, len(windows[item]))

    def _windows(self, item: str) -> list[dict[str, Any]]:
        info = self._store.get_json(video_key(item, "info"))
        count, length = max(1, math.ceil(info["duration"] / info["window"])), info["window"]
        # The last window runs over, since a container's stated duration can be short.
        return [
            {"window": number, "start": number * length, "end": (number + 1 + (number == count - 1)) * length}
            for number in range(count)
        ]

    def _join(self, item: str, count: int) -> None:
        scans = [self._store.get_json(video_key(item, number)) for number in range(count)]
        cuts, times = ([time for scan in scans for time in scan[name]] for name in ("cuts", "keyframes"))
        shots = [
            StoredShot(
                shot_subject(item, shot.start),
                shot.start,
                shot.end,
                [keyframe_id(item, time) for time in shot.keyframes],
            )
            for shot in (join_windows(cuts, times, max(scan["end"] for scan in scans)) if times else [])
        ]
        if shots:
            self._store.put_json(video_key(item), shots)
            self._shots[item] = shots
        else:
            self._runner.unusable[item] = "no frame of the video can be decoded"
            record_failure(self._store, item, self._runner.unusable[item])
