"""Errors whose message is written for the user."""


class RegiontagError(Exception):
    """Something the user can mend. The message names the cause and the remedy."""


class UnreadableFile(RegiontagError):
    """A file's content cannot be used, however often it is tried."""


class ModelUnavailable(RegiontagError):
    """A model's weights cannot be had, or are not the pinned ones."""


class Outage(RegiontagError):
    """A store, broker or source cannot be reached now, and may be later."""


class StoreFull(RegiontagError):
    """The collection's disk or bucket has no room. Deleting still works."""


class AccessDenied(RegiontagError):
    """The S3 server knows the user, who may not do this."""


class MissingObject(RegiontagError):
    """A stored object is absent or damaged."""

    def __init__(self, key: str, state: str = "missing") -> None:
        super().__init__(f"the stored object {key} is {state}")
        self.key = key
