"""Proposals, and the decisions about them."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from regiontag.api.connection import Connection, PathName, Paths, absolute_paths
from regiontag.library import backups
from regiontag.library import decisions as decision_log
from regiontag.library.scanning import catch_up
from regiontag.library.tags import ignore_list
from regiontag.records import Annotation, Decision, Results
from regiontag.tagfiles.names import checked_tag, tag_key
from regiontag_core.errors import RegiontagError
from regiontag_core.methods import DEFAULT_METHOD, find_method

log = logging.getLogger("regiontag")

#: The review page shows proposals down to here, below what `annotate` prints.
REVIEW_MIN_SCORE = 0.1


class DecisionMethods(Connection):
    def proposals(self, paths: Paths = ()) -> list[Annotation]:
        """What `annotate` last proposed for each photo and shot, less the tags decided since."""
        library, work = self.open()
        return list(work.presenter.annotations(self._known(library, paths), work.latest_proposals()))

    def rescore(self, *, min_score: float = REVIEW_MIN_SCORE) -> Results[Annotation]:
        """`annotate` for a review: a picture whose only tags are accepted ones keeps getting proposals."""
        decision_log.require_score(min_score)
        library, work = self.open()
        queries = [item for item in library.files.paths_of if not library.tags.has_imported(item)]
        return work.annotate(queries, [], find_method(DEFAULT_METHOD), False, min_score=min_score)

    def decide(self, decisions: Iterable[Decision]) -> list[Decision]:
        """Records the decisions, and returns those that would undo them."""
        return decision_log.decide(self.open()[0], decisions)

    def accept(
        self,
        paths: Paths = (),
        tags: str | Sequence[str] = (),
        *,
        above: float | None = None,
        below: float | None = None,
        at: float | None = None,
    ) -> list[Decision]:
        """Accepts `tags` for the files or, with `above` or `below`, the proposals that score so.

        `at` is a time in seconds, and picks one shot of a video. Returns the decisions.
        """
        return self._settle(True, paths, tags, above, below, at)

    def reject(
        self,
        paths: Paths = (),
        tags: str | Sequence[str] = (),
        *,
        above: float | None = None,
        below: float | None = None,
        at: float | None = None,
    ) -> list[Decision]:
        """As `accept`. A rejected tag is not proposed again, and counts against the picture's look-alikes."""
        return self._settle(False, paths, tags, above, below, at)

    def withdraw(self, paths: Paths, tags: str | Sequence[str], *, at: float | None = None) -> list[Decision]:
        """Takes decisions back."""
        return self._settle(None, paths, tags, None, None, at)

    def decisions(self) -> list[Decision]:
        return decision_log.all_decisions(self.open()[0])

    def back_up_decisions(self, out: PathName | TextIO) -> int:
        """A file is replaced only by a whole backup, and an earlier backup never by an empty one."""
        from regiontag.exporting.destinations import require_replaceable, text_output

        library, _ = self.open()
        lines = list(backups.backup_lines(library))
        require_replaceable(library, out, decisions=len(lines))
        with text_output(out) as stream:
            stream.writelines(lines)
        return len(lines)

    def restore_decisions(self, backup: PathName | Iterable[str]) -> int:
        """From a backup's path or its lines. Decisions that it does not mention stay."""
        lines = (
            Path(backup).read_text("utf-8-sig", "replace").splitlines()
            if isinstance(backup, str | os.PathLike)
            else backup
        )
        restored, waiting = backups.restore(self.open()[0], lines)
        if waiting:
            log.warning(
                "%d decisions are for pictures that are not in the collection; they apply once added", waiting
            )
        return restored

    def ignore(self, add: Iterable[str] = (), *, remove: Iterable[str] = ()) -> list[str]:
        """Changes and returns the list of tags and branches that neither vote nor count as tagged."""
        library, _ = self.open()
        changes = [
            (checked_tag(tag), listed)
            for tags, listed in ((add, True), (remove, False))
            for tag in several(tags)
            if tag.strip()
        ]
        library.write({"ignore": {tag_key(tag): [tag, listed] for tag, listed in changes}})
        return ignore_list(library.catalogue)

    def _settle(
        self,
        accepted: bool | None,
        paths: Paths,
        tags: str | Sequence[str],
        above: float | None,
        below: float | None,
        at: float | None,
    ) -> list[Decision]:
        library, _ = self.open()
        named, tags = absolute_paths(paths), several(tags)
        if above is not None or below is not None:
            chosen = decision_log.among_proposals(self.proposals(named), tags, above, below, at)
        elif named and tags:
            catch_up(library, self._known(library, named))  # A path may hold another picture by now.
            chosen = [
                (subject, tag)
                for subject in decision_log.subjects_of(library, self._known(library, named), at)
                for tag in tags
            ]
        else:
            raise RegiontagError("name files and --tag, or choose proposals with --above or --below")
        decisions = [Decision(subject, tag, accepted) for subject, tag in dict.fromkeys(chosen)]
        self.decide(decisions)
        return decisions


def several(tags: str | Iterable[str]) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)
