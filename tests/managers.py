"""Does to files what photo managers do, and reads them without regiontag."""

import csv
import io
import subprocess
from pathlib import Path

from lxml import etree

CHEAP = {"method": "texture-only"}
NAMES = {"flat": "dc:subject", "piped": "lr:hierarchicalSubject", "slashed": "digiKam:TagsList"}
#: The fields that each writes.
MANAGERS = {
    "digikam": ("flat", "piped", "slashed"),
    "darktable": ("flat", "piped"),
    "immich": ("slashed",),
}
_DOCUMENT = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:lr="http://ns.adobe.com/lightroom/1.0/"
 xmlns:digiKam="http://www.digikam.org/ns/1.0/">{}</rdf:Description></rdf:RDF></x:xmpmeta>"""


def fields(sidecar):
    root = etree.parse(sidecar) if sidecar.exists() else etree.Element("none")
    return {field: root.xpath(f"//*[name() = '{name}']/*/*/text()") for field, name in NAMES.items()}


def save(sidecar, *tags, manager="digikam"):
    """The manager's own fields get the tags, and the others stay."""
    spelt = {
        "flat": list(dict.fromkeys(level for tag in tags for level in tag.split("|"))),
        "piped": tags,
        "slashed": [tag.replace("|", "/") for tag in tags],
    }
    write(sidecar, **fields(sidecar) | {field: spelt[field] for field in MANAGERS[manager]})


def write(sidecar, **entries):
    items = {NAMES[field]: "</rdf:li><rdf:li>".join(words) for field, words in entries.items() if words}
    lists = (f"<{name}><rdf:Bag><rdf:li>{text}</rdf:li></rdf:Bag></{name}>" for name, text in items.items())
    sidecar.write_text(_DOCUMENT.format("".join(lists)), encoding="utf-8")


def apply_table(table, folder, *options):
    """The command that the manual gives."""
    command = [
        "exiftool",
        "-f",
        "-api",
        "MissingTagValue= ",
        f"-csv={table}",
        "-sep",
        "||",
        *options,
        "-r",
        folder,
    ]
    subprocess.run(command, check=True, capture_output=True)


def tags_of(collection):
    return {Path(each.path).name: sorted(each.tags) for each in collection.entries()}


def changes(collection, **options):
    done = collection.export_sidecars(**options)
    assert not done.failures
    return {change.path.name: (change.added, change.removed) for change in done}


def exiftool_rows(collection, **options):
    out = io.StringIO()
    collection.export(out, "exiftool", **options)
    return [Path(row["SourceFile"]).name for row in csv.DictReader(io.StringIO(out.getvalue()))]


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
