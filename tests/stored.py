"""Looks into a collection's packs, and damages them."""

from regiontag_core.store.opening import open_store
from regiontag_core.store.packs import Pack, read_header


def entries(location, kind="", folder="packs"):
    """The key and entry of each part and note whose kind starts so."""
    store = open_store(str(location))[0]
    packs = sorted(key for key in store.keys(folder) if key.endswith(".pack"))
    return [(key, each) for key in packs for each in read_header(store, key)[0] if each.kind.startswith(kind)]


def copy(source, target, kind):
    store, pack = open_store(str(source))[0], Pack()
    for key, each in entries(source, kind):
        pack.add(each.kind, each.name, each.note or store.get(key, each.offset, each.length - 4))
    pack.write(open_store(str(target), create=True)[0], "packs")


def lose(location, kind):
    """Writes the packs again without that kind."""
    store, pack, everything = open_store(str(location))[0], Pack(), entries(location)
    for key, each in everything:
        if not each.kind.startswith(kind):
            pack.add(each.kind, each.name, each.note or store.get(key, each.offset, each.length - 4))
    pack.write(store, "packs")
    store.delete({key for key, _ in everything})


def damage(location, kind, name=None):
    """Flips a bit in each such part."""
    store, found = open_store(str(location))[0], entries(location, kind)
    found = [(key, each) for key, each in found if name in (None, each.name)]
    assert found
    for key, each in found:
        data = bytearray(store.get(key))
        data[each.offset + each.length // 2] ^= 1
        store.put(key, bytes(data))
