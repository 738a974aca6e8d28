import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from regiontag_core.store.catalogue import Catalogue

from regiontag_core.errors import RegiontagError
from regiontag_core.store.folder import FolderStore

writers = st.integers(0, 2)
steps = st.one_of(
    st.tuples(writers, st.dictionaries(st.sampled_from("abcd"), st.none() | st.integers(0, 9), min_size=1)),
    st.tuples(writers, st.sampled_from(["refresh", "compact"])),
)


@given(st.lists(steps, max_size=25))
def test_every_reader_ends_with_the_last_write_of_each_key(script):
    with tempfile.TemporaryDirectory() as folder:
        catalogues, expected = [Catalogue(FolderStore(folder)) for _ in range(3)], {}
        for writer, step in script:
            if step == "refresh":
                catalogues[writer].refresh()
            elif step == "compact":
                catalogues[writer].compact(grace=0)
            else:
                catalogues[writer].write({"table": step})
                expected.update(step)
        for catalogue in [*catalogues, Catalogue(FolderStore(folder))]:
            catalogue.refresh()
            assert catalogue.table("table") == {
                key: value for key, value in expected.items() if value is not None
            }


def test_compaction_deletes_only_what_it_read_and_only_after_the_grace(store):
    catalogue = Catalogue(store)
    catalogue.write({"tags": {"a": 1}})
    catalogue.write({"tags": {"b": 2}})
    catalogue.compact()
    assert len(list(store.keys("catalogue"))) == 3
    # A slow writer's segment appears late, with an early stamp.
    store.put_json("catalogue/00", {"replaces": [], "writes": [["0" * 28, {"tags": {"a": 0, "late": 3}}]]})
    catalogue.compact(grace=-5)
    assert len(list(store.keys("catalogue"))) == 1
    assert Catalogue(store).table("tags") == {"a": 1, "b": 2, "late": 3}


def test_a_damaged_segment_is_an_error_and_is_kept(store):
    Catalogue(store).write({"tags": {"a": 1}})
    (key,) = store.keys("catalogue")
    store.put(key, store.get(key)[:-3])
    with pytest.raises(RegiontagError, match="damaged"):
        Catalogue(store)
    assert store.exists(key)
