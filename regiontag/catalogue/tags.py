"""Each subject's tags, from its files, from tag tables and from decisions."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from regiontag.catalogue.database import Database, of_items
from regiontag.catalogue.files import FILE_TABLES, Files
from regiontag.catalogue.rows import Decided, Dropped, File, Given, Ignored
from regiontag_core.ids import ItemId, SubjectId, inherited, item_of
from regiontag_core.inputs import Label, Labelling
from regiontag_core.store.working_copy import EACH
from regiontag_core.tag_names import DEFAULT_IGNORED, TagKey, among, clean_tag, is_ignored, leaf_of, tag_key

# A fact is derived for each tag of each subject. The triggers keep counts, and mark what to derive again.
SCHEMA = """
CREATE TABLE facts (subject TEXT, key TEXT, tag TEXT, source INTEGER,
    imported BOOLEAN, shared BOOLEAN, verdict BOOLEAN, kept BOOLEAN AS (coalesce(verdict, imported)));
CREATE INDEX by_subject ON facts (subject);
CREATE INDEX by_key ON facts (key, source);
CREATE TABLE carried (key TEXT PRIMARY KEY, count INTEGER);
CREATE TRIGGER fact_added AFTER INSERT ON facts BEGIN
    INSERT INTO carried VALUES (new.key, new.kept)
    ON CONFLICT (key) DO UPDATE SET count = count + new.kept; END;
CREATE TRIGGER fact_gone AFTER DELETE ON facts BEGIN
    UPDATE carried SET count = count - old.kept WHERE key = old.key;
    DELETE FROM carried WHERE key = old.key AND NOT count; END;
CREATE TABLE faces (subject TEXT, name TEXT, PRIMARY KEY (subject, name));
CREATE INDEX by_name ON faces (name);
CREATE TABLE stale_items (item TEXT);
CREATE TRIGGER lead_changed AFTER UPDATE OF lead ON files
    BEGIN INSERT INTO stale_items VALUES (old.lead), (new.lead); END;
CREATE TRIGGER lead_gone AFTER DELETE ON files BEGIN INSERT INTO stale_items VALUES (old.lead); END;
""" + "".join(
    f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table} "
    f"BEGIN INSERT INTO stale_items VALUES (substr({row}.subject, 1, 32)); END;"
    for table in ("given", "decisions", "dropped")
    for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
)
TAG_TABLES = (*FILE_TABLES, "given", "decisions", "dropped", "ignored")
#: On the ignore list, this stands for the names of a photo's face regions.
FACES = "<faces>"
#: A tag is spelt as in the first file that has it, else the first table, folder or decision.
_KEYWORD, _TABLE, _FOLDER, _DECISION, _REMOVAL = (rank << 48 for rank in range(5))

Record = TypeVar("Record", Given, Decided, Dropped)


class _Fact(NamedTuple):
    """All that is said about one tag of one subject."""

    tag: str
    source: int
    #: By a file, a table or a folder, and whether that holds for every copy.
    imported: bool = False
    shared: bool = False
    verdict: bool | None = None


@dataclass(frozen=True, slots=True)
class Tagging:
    """A subject's tags."""

    #: The imported and the accepted ones, less the rejected ones. The ignore list splits them in two.
    kept: Sequence[str] = ()
    voting: Sequence[str] = ()
    ignored: Sequence[str] = ()
    accepted: Sequence[str] = ()
    rejected: Sequence[str] = ()
    #: The kept ones that belong to every copy.
    shared: Sequence[str] = ()
    has_imported: bool = False
    settled: frozenset[TagKey] = frozenset()

    def is_open(self, tag: str) -> bool:
        """A proposal is, until the subject has the tag, or it is rejected here or removed in a manager."""
        return tag_key(tag) not in self.settled

    def kept_in(self, file: File) -> list[str]:
        """Without the keywords and folders of the picture's other files."""
        return among(self.kept, [*file.own_tags, *self.shared])


class Taggings(dict[SubjectId, Tagging]):
    """It answers for any subject."""

    def __missing__(self, subject: SubjectId) -> Tagging:
        return inherited(self, subject) or _UNTAGGED


_UNTAGGED = Tagging()


def with_companions(
    rows: Iterable[tuple[int, Record]], leads: Mapping[ItemId, ItemId]
) -> list[tuple[int, Record]]:
    """A companion's rows also count for its lead, unless that has its own. They come numbered."""
    own = {row[:2]: (number, row) for number, row in rows}
    lent = (
        (number, row._replace(subject=lead))
        for number, row in own.values()
        if (lead := leads.get(item_of(row.subject)))
    )
    return list(({row[:2]: (number, row) for number, row in lent} | own).values())


class Tags:
    """Make one for each question, since it keeps the spellings and the ignore list that it has read."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.spelt = functools.cache(self._spelt)
        self.is_ignored = functools.cache(self._is_ignored)

    @functools.cached_property
    def ignore_list(self) -> tuple[str, ...]:
        patterns = {tag_key(pattern): (pattern, True) for pattern in (*DEFAULT_IGNORED, FACES)}
        patterns |= {key: (pattern, listed) for key, pattern, listed in self._db.select(Ignored)}
        return tuple(pattern for pattern, listed in patterns.values() if listed)

    def of(self, items: Iterable[ItemId] | None = None) -> Taggings:
        """Of the items and their shots, or of the whole collection."""
        where, arguments = ("TRUE", []) if items is None else (of_items("facts"), [list(items)])
        facts = defaultdict(list)
        for row in self._db.rows(
            f"SELECT subject, key, kept, imported, shared, verdict FROM facts WHERE {where} ORDER BY +rowid",
            *arguments,
        ):
            facts[row[0]].append(row[1:])
        tagging = functools.cache(self._tagging)
        return Taggings({subject: tagging(tuple(own)) for subject, own in facts.items()})

    def labelling(self) -> Labelling:
        """Of each subject that has a voting or a rejected tag."""
        return self._db.view(
            "labelling",
            TAG_TABLES,
            lambda: {
                id: Label(each.voting, each.rejected)
                for id, each in sorted(self.of().items())
                if each.voting or each.rejected
            },
        )

    def voters(self) -> int:
        """How many subjects have a voting tag of their own."""
        return self._db.view(
            "voters", TAG_TABLES, lambda: sum(bool(each.tags) for each in self.labelling().values())
        )

    def carrying(self, tag: str) -> dict[SubjectId, bool]:
        """Whether each has the tag, or one in its branch. Read it through `ids.inherited`."""
        key = tag_key(tag)
        carriers = self._db.column(
            "SELECT subject FROM facts WHERE kept AND (key = ? OR key BETWEEN ? AND ?)",
            key,
            f"{key}|",
            f"{key}|\U0010ffff",
        )
        others = self._db.column(f"SELECT subject FROM facts WHERE {of_items('facts')}", carriers)
        return dict(sorted((dict.fromkeys(others, False) | dict.fromkeys(carriers, True)).items()))

    def counts(self) -> dict[str, int]:
        """How many subjects each voting tag has, by name."""
        found = self._db.rows("SELECT key, count FROM carried WHERE count ORDER BY key")
        return {self.spelt(key): count for key, count in found if not self.is_ignored(key)}

    def _spelt(self, tag: str) -> str:
        """The tag in the first spelling that the collection met."""
        found = self._db.column(
            f"SELECT tag FROM facts WHERE key = ? AND source < {_REMOVAL} ORDER BY source LIMIT 1",
            tag_key(tag),
        )
        return found[0] if found else tag

    def _is_ignored(self, tag: str) -> bool:
        """A name on one photo's face is a name on every photo."""
        return is_ignored(tag, self.ignore_list) or bool(
            FACES in self.ignore_list
            and self._db.rows("SELECT 1 FROM faces WHERE name = ? LIMIT 1", leaf_of(tag_key(tag)))
        )

    def _tagging(self, facts: tuple[tuple[TagKey, bool, bool, bool, bool | None], ...]) -> Tagging:
        kept = [self.spelt(key) for key, is_kept, *_ in facts if is_kept]
        return Tagging(
            kept=kept,
            voting=[tag for tag in kept if not self.is_ignored(tag)],
            ignored=list(filter(self.is_ignored, kept)),
            accepted=[self.spelt(key) for key, *_, verdict in facts if verdict],
            rejected=[self.spelt(key) for key, *_, verdict in facts if verdict == 0],
            shared=[key for key, _, _, shared, verdict in facts if shared or verdict],
            has_imported=any(imported and not self.is_ignored(key) for key, _, imported, *_ in facts),
            settled=frozenset(key for key, *_ in facts),
        )


def take_stale_items(db: Database) -> list[ItemId]:
    """Those whose facts have to be worked out again, after rows were folded in."""
    items = db.column(
        "SELECT item FROM stale_items WHERE item > '' "
        "UNION SELECT lead FROM files WHERE item IN stale_items AND lead != item"
    )
    db.rows("DELETE FROM stale_items")
    return items


def derive_facts(db: Database, items: list[ItemId]) -> None:
    files, statements = Files(db), defaultdict[SubjectId, list[_Fact]](list)
    present, leads = set(files.items(items)), files.leads(items)
    for table in ("facts", "faces"):
        db.rows(f"DELETE FROM {table} WHERE {of_items(table)}", items)
    tagged = db.numbered(File, f"lead IN {EACH} AND coalesce(history, folders, people) NOT NULL", items)
    db.for_each(
        "INSERT OR IGNORE INTO faces VALUES (?, ?)",
        ((file.lead, tag_key(name)) for _, file in tagged for name in file.people),
    )
    for subject, fact in _statements(db, tagged, [*present, *leads], leads):
        if item_of(subject) in present:
            statements[subject].append(fact)
    db.for_each(
        "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (subject, key, clean_tag(fact.tag), *fact[1:])
            for subject, own in statements.items()
            # A shot has its video's tags, and a decision about the shot overrides one about the video.
            for key, fact in _joined(
                own if subject == item_of(subject) else statements.get(item_of(subject), []) + own
            ).items()
        ),
    )


def _statements(
    db: Database, files: list[tuple[int, File]], items: list[ItemId], leads: Mapping[ItemId, ItemId]
) -> Iterator[tuple[SubjectId, _Fact]]:
    removed = {row[:2] for _, row in with_companions(db.about(Dropped, items), leads) if row.in_manager}

    def standing(subject: SubjectId, tags: Iterable[str]) -> Iterable[str]:
        return (tag for tag in tags if (item_of(subject), tag_key(tag)) not in removed)

    for number, file in files:
        yield from ((file.lead, _Fact(tag, _KEYWORD + number, True)) for tag in file.history.own)
    for number, given in with_companions(db.about(Given, items), leads):
        for tags, shared in ((given.tags, True), (given.repeats, False)):
            yield from (
                (given.subject, _Fact(tag, _TABLE + number, True, shared))
                for tag in standing(given.subject, tags)
            )
    for number, file in files:
        yield from (
            (file.lead, _Fact(tag, _FOLDER + number, True)) for tag in standing(file.lead, file.folders)
        )
    for number, decided in with_companions(db.about(Decided, items), leads):
        yield decided.subject, _Fact(decided.tag, _DECISION + number, verdict=decided.accepted)
    yield from ((subject, _Fact(key, _REMOVAL)) for subject, key in removed)


def _joined(statements: list[_Fact]) -> dict[TagKey, _Fact]:
    facts: dict[TagKey, _Fact] = {}
    for new in statements:
        if old := facts.get(key := tag_key(new.tag)):
            first, verdict = (
                min(old, new, key=lambda each: each.source),
                old.verdict if new.verdict is None else new.verdict,
            )
            new = _Fact(
                first.tag, first.source, old.imported or new.imported, old.shared or new.shared, verdict
            )
        facts[key] = new
    return facts
