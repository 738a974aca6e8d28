"""Lists a library's files without opening any."""

import os
import stat
from collections import Counter
from collections.abc import Iterator

from regiontag_core.media.skipping import Rule, is_housekeeping, reason_to_skip, reason_to_skip_folder


def walk(folder: str, skipped: Counter[str], excluded: Rule | None = None) -> Iterator[tuple[str, int, int]]:
    """Yields (relative POSIX path, size, mtime_ns) of each regular file, depth first and sorted by name.

    Links are followed, unless they lead to a folder that is listed anyway. `skipped` counts what was
    left out, by reason; a folder counts once.
    """
    inside_root = os.path.join(os.path.realpath(folder), "")
    entered: set[str] = set()
    # Real paths identify folders, since some network file systems have no usable inode numbers.
    stack = [("", inside_root, _entries(folder, skipped, named=True))]
    while stack:
        prefix, real_folder, entries = stack[-1]
        for entry in entries:
            name = entry.name
            if reason := reason_to_skip(prefix + name, excluded):
                skipped[reason] += 1
                continue
            try:
                status = entry.stat()
            except OSError:
                skipped["broken link" if os.path.islink(entry.path) else "unreadable file"] += 1
                continue
            if stat.S_ISREG(status.st_mode):
                yield prefix + name, status.st_size, status.st_mtime_ns
            elif stat.S_ISDIR(status.st_mode):
                real = os.path.join(real_folder, name, "")
                # On Windows, a junction is a link that `is_symlink` does not report.
                if entry.is_symlink() or os.name == "nt":
                    target = os.path.join(os.path.realpath(entry.path), "")
                    if target != real and _is_listed_anyway(target, inside_root, real_folder):
                        skipped["link to a folder already listed"] += 1
                        continue
                    real = target
                if real in entered:
                    skipped["link to a folder already listed"] += 1
                    continue
                entered.add(real)
                stack.append((f"{prefix}{name}/", real, _entries(entry.path, skipped)))
                break
            else:
                skipped["not a regular file"] += 1
        else:
            stack.pop()


def _is_listed_anyway(target: str, root: str, holder: str) -> bool:
    """Whether a link in the folder `holder` loops back above itself, or leads to a visible part of `root`."""
    if holder.startswith(target) or root.startswith(target):
        return True
    return target.startswith(root) and not any(map(is_housekeeping, target[len(root) :].split(os.sep)))


def _entries(folder: str, skipped: Counter[str], named: bool = False) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
    except OSError:
        skipped["unreadable folder"] += 1
        return iter(())
    if reason := reason_to_skip_folder(folder, entries, named):
        skipped[reason] += 1
        return iter(())
    return map(entries.__getitem__, sorted(entries))
