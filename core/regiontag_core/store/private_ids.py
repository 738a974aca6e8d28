"""Ids that belong to one search.

A query that is not in the collection gets such an id, and so does all that is derived from it. `fanned` puts
their objects in the search's own folder. Deleting that folder leaves nothing of the query, and takes nothing
from an item or from another search.

An id keeps its length: 14 digits of the ordinary id, 8 that name the search, and a mark.
"""

import secrets
from collections.abc import Iterable

SEARCHES = "searches"

_KEPT = 14
_MARK = "5ea2c40fee"


def new_search() -> str:
    return secrets.token_hex(4)


def search_folder(search: str) -> str:
    return f"{SEARCHES}/{search}"


def open_marker(search: str) -> str:
    """The key that exists for as long as the search's folder may be written to."""
    return f"{search_folder(search)}/open"


def private_id(name: str, search: str) -> str:
    return f"{name[:_KEPT]}{search}{_MARK}"


def search_of(name: str) -> str | None:
    return name[_KEPT : -len(_MARK)] if name.endswith(_MARK) else None


def search_of_key(key: str) -> str | None:
    return key.split("/")[1] if key.startswith(f"{SEARCHES}/") else None


def stem(name: str) -> str:
    """The part of an id that is the same in every search."""
    return name[:_KEPT] if search_of(name) else name


def derived(name: str, origins: Iterable[str]) -> str:
    """`name`, made private if any id that it comes from is."""
    search = next(filter(None, map(search_of, origins)), None)
    return private_id(name, search) if search else name
