"""The photo managers that an export can be fitted to."""

from typing import Literal, get_args

from regiontag_core.errors import RegiontagError

Manager = Literal["darktable", "digikam", "immich", "lightroom", "photoprism"]


def checked_manager(manager: str | None) -> str | None:
    if manager and manager.lower() not in get_args(Manager):
        raise RegiontagError(f"there is no manager {manager!r}. Choose from {', '.join(get_args(Manager))}.")
    return manager.lower() if manager else None
