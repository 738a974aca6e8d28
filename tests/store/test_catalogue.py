"""The log, and the working copies that are folded from it."""

import os
import shutil
import stat
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag.catalogue.catalogue import Catalogue
from regiontag.catalogue.database import logged
from regiontag.catalogue.rows import Decided, Dropped, File, Given, Live, Root
from regiontag.tagfiles.history import History
from regiontag_core.answers import Answer, Proposal, Scored, publish
from regiontag_core.errors import RegiontagError
from regiontag_core.store import log
from regiontag_core.store.folder import FolderStore
from regiontag_core.user_cache import collection_cache


def on_machines(store, count):
    """Each has a working copy of its own."""
    with pytest.MonkeyPatch.context() as patch:
        return [
            patch.setenv("REGIONTAG_MACHINE", f"host{number}") or Catalogue(store) for number in range(count)
        ]


def places(catalogue):
    catalogue.refresh()
    return dict(catalogue.db.select(Root))


writers = st.integers(0, 2)
values = st.none() | st.sampled_from(["/a", "/\udce9", "/\u00e9"])
steps = st.tuples(
    writers,
    st.dictionaries(st.sampled_from("abcd"), values, min_size=1) | st.sampled_from(["refresh", "compact"]),
)


@given(st.lists(steps, max_size=25))
def test_every_reader_ends_with_the_last_write_of_each_key(script):
    with tempfile.TemporaryDirectory() as folder:
        catalogues, expected = on_machines(FolderStore(folder), 4), {}
        for writer, step in script:
            if step == "refresh":
                catalogues[writer].refresh()
            elif step == "compact":
                catalogues[writer].compact(grace=-5)
            else:
                rows = [Root(*each) for each in step.items()]
                catalogues[writer].write(
                    (row for row in rows if row.place), (row for row in rows if not row.place)
                )
                expected.update(step)
        for catalogue in catalogues:
            assert places(catalogue) == {key: value for key, value in expected.items() if value}


ITEMS = [letter * 32 for letter in "abc"]
SUBJECTS = [*ITEMS, f"{ITEMS[2]}@0"]
items, subjects, tags = st.sampled_from(ITEMS), st.sampled_from(SUBJECTS), st.sampled_from(["cat", "dog"])
rows = st.one_of(
    st.builds(
        lambda name, item, own: File("r", name[0], item, name[1], history=History(own=own)),
        st.sampled_from([("1.jpg", "photo"), ("1.nef", "raw"), ("1.mov", "video"), ("2.jpg", "photo")]),
        items,
        st.lists(tags, max_size=1),
    ),
    st.builds(Given, subjects, st.just("table"), st.lists(tags, max_size=2)),
    st.builds(
        lambda subject, tag, accepted: Decided(subject, tag, tag, accepted), subjects, tags, st.booleans()
    ),
    st.builds(Dropped, items, tags, st.booleans()),
    st.builds(Live, items, items, st.booleans()),
)


@given(st.lists(st.tuples(rows, st.integers(0, 3)), min_size=8, max_size=30))
def test_following_each_write_equals_folding_them_all(script):
    def state(catalogue):
        catalogue.refresh()
        catalogue.proposals.refresh()
        taggings = {
            id: (set(each.kept), set(each.rejected), each.settled)
            for id, each in catalogue.tags().of().items()
        }
        waiting = {
            tag: len(catalogue.proposals.ranked(tag))
            for tag in ("cat", "dog")
            if catalogue.proposals.ranked(tag)
        }
        assert catalogue.proposals.waiting() == waiting
        return sorted(catalogue.files.under()), taggings, catalogue.tags().counts(), waiting

    with tempfile.TemporaryDirectory() as folder:
        following, late = on_machines(store := FolderStore(folder), 2)
        proposed = [Proposal(tag, 0.7, "embedding", []) for tag in ("cat", "dog")]
        publish(
            store, [Scored("1", "job", "auto", Answer(id[:32], id, tags=proposed)) for id in SUBJECTS], ""
        )
        following.write([Root("r", "/photos")])
        following.proposals.refresh()
        for row, stays in script:
            following.write([row]) if stays or isinstance(row, Live) else following.write(gone=[row])
        assert state(following) == state(late)


def test_joining_deletes_only_what_it_read_and_only_after_the_grace(store):
    catalogue, other = on_machines(store, 2)
    catalogue.write([Root("a", "/1"), Root("gone", "/1")])
    catalogue.write([Root("b", "/2")], [Root("gone", "")])
    catalogue.compact(log.GRACE_SECONDS)
    assert len(store.keys("catalogue")) == 3
    # A slow writer's segment appears late, with an early stamp.
    log.append(store, log.Write("0" * 28, logged([Root("a", "/0"), Root("late", "/3"), Root("gone", "/0")])))
    assert places(catalogue) == {"a": "/1", "b": "/2", "late": "/3"}
    catalogue.compact(-5)
    assert len(store.keys("catalogue")) == 1 and places(other) == places(catalogue)


def test_a_command_reads_only_new_segments_and_never_joins_a_large_one(tmp_path, monkeypatch):
    store, read = FolderStore(str(tmp_path)), []
    Catalogue(store).write(Root(str(number), "/") for number in range(5000))
    (large,) = store.keys("catalogue")
    monkeypatch.setattr(store, "get", lambda key, get=store.get: read.append(key) or get(key))
    for number in range(2 * log.MANY):
        (catalogue := Catalogue(store)).refresh()
        catalogue.write([Root("new", f"/{number}")])
    assert large not in read and any("joined" in key for key in read) and len(places(catalogue)) == 5001


def test_a_damaged_segment_is_an_error_until_it_is_deleted(store):
    (catalogue := Catalogue(store)).write([Root("a", "/1")])
    (key,) = store.keys("catalogue")
    catalogue.write([Root("b", "/2")])
    store.put(key, store.get(key)[:-3])
    with pytest.raises(RegiontagError, match="damaged"):
        catalogue.refresh()
    store.delete([key])
    assert places(catalogue) == {"b": "/2"}


@pytest.mark.parametrize("harm", ["delete", "garble"])
def test_the_working_copy_is_private_and_may_be_lost_at_any_time(collection, library, harm):
    def answers(opened):
        return opened.entries(), opened.proposals(), opened.decisions()

    collection.annotate(library, tags=library / "tags.csv", method="texture-only")
    collection.reject(library / "untagged/bus-3.jpg", "horse")
    before, cache = answers(collection), collection_cache(collection.location)
    files = list(cache.glob("*.sqlite*"))
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700 and files
    if harm == "delete":
        shutil.rmtree(cache)
    for path in files if harm == "garble" else ():
        path.unlink()
        path.write_bytes(os.urandom(8192))
    assert answers(type(collection)(collection.location)) == before == answers(collection)
