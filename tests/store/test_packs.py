import math
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag_core.errors import MissingObject
from regiontag_core.store.folder import FolderStore
from regiontag_core.store.pack_table import PackTable
from regiontag_core.store.packs import Note, Pack, read_parts

NUMBER = Note("number", int)
names = st.sampled_from("abcdefghij")


def pack_of(parts):
    pack = Pack()
    for name, data in parts.items():
        pack.add("part", name, data)
        pack.note(NUMBER, name, len(data))
    return pack


@given(st.lists(st.dictionaries(names, st.binary(min_size=1, max_size=9)) | st.sets(names), max_size=12))
def test_the_latest_of_each_name_outlasts_every_sweep_that_wants_it(script):
    with tempfile.TemporaryDirectory() as folder:
        table, expected = PackTable(FolderStore(folder)), {}
        for step in script:
            if isinstance(step, dict):
                table.write(pack_of(step))
                expected |= step
            else:
                table.sweep(lambda _, name, step=step: name not in step, math.inf, erase=True)
                expected = {name: data for name, data in expected.items() if name not in step}
        assert table.read_each("part", "abcdefghij") == expected
        assert table.notes(NUMBER) == {name: len(data) for name, data in expected.items()}


def test_a_damaged_part_is_never_returned_and_costs_no_other(store):
    table = PackTable(store)
    table.write(pack_of({"a": b"first", "b": b"second"}))
    (key,) = store.keys("packs")
    store.put(key, store.get(key).replace(b"first", b"fiRst"))
    with pytest.raises(MissingObject, match="damaged"):
        read_parts(store, list(table.locate("part", "ab").values()))
    table.mend(key)
    assert (
        table.held("part", "ab") == {"b"} and table.read("part", "b") == b"second" and not store.exists(key)
    )


def test_a_header_of_any_size_is_read(store):
    pack_of({f"{number:032}": b"x" for number in range(3000)}).write(store, "packs")
    (table := PackTable(store)).refresh()
    assert len(table.notes(NUMBER)) == 3000
