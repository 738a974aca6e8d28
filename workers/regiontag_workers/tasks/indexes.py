"""Learns a cue's part of the snapshot, and builds its index shards."""

from regiontag_core import layout
from regiontag_core.arrays import to_safetensors
from regiontag_core.cues import load_cue
from regiontag_core.ids import digest_bytes
from regiontag_core.index.cache import mapped
from regiontag_core.index.search import build_shard
from regiontag_workers.task import IndexTask, LearnTask
from regiontag_workers.workspace import Workspace


def learn(workspace: Workspace, task: LearnTask) -> None:
    learnt = to_safetensors(load_cue(task.cue).learn(workspace.streamed(task.sample), task.collection_size))
    # Named by content: a shard is never used with another vocabulary than its own.
    workspace.pack.add(layout.LEARNT, digest_bytes(learnt), learnt)
    workspace.pack.note(layout.snapshot(task.cue), task.snapshot, digest_bytes(learnt))


def index(workspace: Workspace, task: IndexTask) -> None:
    descriptors, learnt = workspace.streamed(task.descriptors), mapped(workspace.store, *task.learnt)
    workspace.put(
        layout.SHARD, task.shard, build_shard(load_cue(task.cue), task.members, descriptors, learnt)
    )
    workspace.pack.note(layout.members(task.cue, task.learnt.name), task.shard, task.members)
