"""Reading and changing the keywords of an XMP document."""

from collections.abc import Iterator, Sequence

from lxml import etree

from regiontag.tagfiles.fields import KeywordFields
from regiontag_core.errors import UnreadableFile

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mwg": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "xmpMM": "http://ns.adobe.com/xap/1.0/mm/",
    "iptc": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_RDF = f"{{{_NAMESPACES['rdf']}}}"
# Prefix, name and kind of list, in the order of KeywordFields.
_FIELDS = (("dc", "subject", "Bag"), ("lr", "hierarchicalSubject", "Bag"), ("digiKam", "TagsList", "Seq"))

EMPTY_DOCUMENT = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="regiontag">
 <rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>
""".encode()

# RDF lets a simple value be an element or an attribute, hence the pairs.
_PEOPLE = etree.XPath(
    "//mwg:RegionList/*/rdf:li[not(.//mwg:Type[. != 'Face'] | .//@mwg:Type[. != 'Face'])]"
    "/descendant-or-self::*/@mwg:Name"
    " | //mwg:RegionList/*/rdf:li[not(.//mwg:Type[. != 'Face'] | .//@mwg:Type[. != 'Face'])]//mwg:Name/text()"
    " | //MPReg:PersonDisplayName/text() | //@MPReg:PersonDisplayName"
    " | //iptc:PersonInImage//text() | //@iptc:PersonInImage",
    namespaces=_NAMESPACES,
    smart_strings=False,
)


class XmpDocument:
    def __init__(self, data: bytes, *, salvage: bool = False) -> None:
        """Parse `data`. With `salvage`, broken XML gives what precedes the damage."""
        parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=salvage)
        try:
            root = etree.fromstring(data, parser)
        except etree.XMLSyntaxError as error:
            raise UnreadableFile(f"not well-formed XML ({error.msg})") from error
        rdf = None if root is None else next(root.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise UnreadableFile("not XMP (it has no rdf:RDF element)")
        if root.getroottree().docinfo.doctype:
            raise UnreadableFile("not XMP (it has a DOCTYPE)")
        self._rdf = rdf

    def fields(self) -> KeywordFields:
        return KeywordFields(*(list(self._entries(_qualified(prefix, name))) for prefix, name, _ in _FIELDS))

    def people(self) -> list[str]:
        """The names of face regions and of the persons shown."""
        return list(_PEOPLE(self._rdf))

    def instance(self) -> str:
        """Names this version of the document. Programs that keep it up change it whenever they save."""
        return next(self._entries(_qualified("xmpMM", "InstanceID")), "")

    def lists_keywords(self) -> bool:
        """Whether it has a keyword field at all. An empty one says that the photo has no keywords."""
        names = (_qualified(prefix, name) for prefix, name, _ in _FIELDS)
        return any(self._rdf.find(f"*/{name}") is not None or any(self._entries(name)) for name in names)

    def set_fields(self, fields: KeywordFields) -> None:
        """Entries that stay keep their place. A field that ends up empty stays, and hides the photo's own."""
        for (prefix, name, kind), present, wanted in zip(_FIELDS, self.fields(), fields, strict=True):
            items, staying, known = self._list(prefix, name, kind), set(wanted), set(present)
            for item in self._rdf.findall(f"*/{_qualified(prefix, name)}/*/{_RDF}li"):
                if _text(item) not in staying:
                    _remove_child(item)
            _append_items(items, [entry for entry in wanted if entry not in known])

    def order_subjects(self) -> None:
        """Makes `dc:subject` an rdf:Seq, the only kind that older PhotoPrism reads. Others take both."""
        self._list(*_FIELDS[0]).tag = f"{_RDF}Seq"

    def to_bytes(self) -> bytes:
        tree = self._rdf.getroottree()
        declared = tree.docinfo.standalone is not None
        return bytes(etree.tostring(tree, encoding="UTF-8", xml_declaration=declared)) + b"\n"

    def _entries(self, field: str) -> Iterator[str]:
        # Only the top level: deeper copies describe the pictures that a montage was made from.
        for description in self._rdf.iterchildren(etree.Element):
            texts = [description.get(field, "")]
            for element in description.iterchildren(field):
                items = element.findall(f"*/{_RDF}li") or [element]
                texts += map(_text, items)
            yield from (text for text in texts if text.strip())

    def _list(self, prefix: str, name: str, kind: str) -> etree._Element:
        """The field's rdf:Bag or rdf:Seq, made if the field is absent or holds a single value."""
        field = _qualified(prefix, name)
        for existing in self._rdf.iterfind(f"*/{field}/*"):
            if existing.tag in (f"{_RDF}Bag", f"{_RDF}Seq"):
                return existing
        entries = list(self._entries(field))
        for description in self._rdf.iterchildren(etree.Element):
            description.attrib.pop(field, None)
            for element in description.findall(field):
                description.remove(element)
        description = self._rdf.find(f"{_RDF}Description")
        if description is None:
            description = _add_child(self._rdf, f"{_RDF}Description")
            description.set(f"{_RDF}about", "")
        items = _add_child(_add_child(description, field, {prefix: _NAMESPACES[prefix]}), _RDF + kind)
        _append_items(items, entries)
        return items


def _qualified(prefix: str, name: str) -> str:
    return f"{{{_NAMESPACES[prefix]}}}{name}"


def _text(item: etree._Element) -> str:
    return "".join(item.itertext(etree.Element))


def _remove_child(child: etree._Element) -> None:
    """The last child's tail is the margin of its parent's closing tag."""
    parent, previous = child.getparent(), child.getprevious()
    if previous is None:
        parent.text = child.tail
    else:
        previous.tail = child.tail
    parent.remove(child)


def _append_items(items: etree._Element, entries: Sequence[str]) -> None:
    for entry in entries:
        _add_child(items, f"{_RDF}li").text = entry


def _add_child(parent: etree._Element, tag: str, prefixes: dict[str, str] | None = None) -> etree._Element:
    """A new last child, on a line of its own."""
    margin = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        parent[-1].tail = margin + " "
    else:
        parent.text = margin + " "
    child = etree.SubElement(parent, tag, nsmap=prefixes)
    child.tail = margin
    return child
