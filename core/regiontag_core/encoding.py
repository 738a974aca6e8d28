"""Records as JSON. A dataclass is an object, and a named tuple a list."""

import json
from typing import TypeVar

import msgspec

Record = TypeVar("Record")


def to_json(value: object) -> str:
    """One line of ASCII. msgspec's own JSON cannot carry a file name that is not Unicode."""
    return json.dumps(value, separators=(",", ":"), default=vars)


def from_json(text: str | bytes, expected: type[Record]) -> Record:
    """Raises `ValueError` for anything but the JSON of such a record."""
    return msgspec.convert(json.loads(text), expected)
