"""What an export says about one photo, one video or one shot."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ExportRecord:
    path: str
    tags: list[str]
    """The existing tags and the accepted ones."""
    proposed: list[tuple[str, float]] = field(default_factory=list)
    """Unreviewed proposals with their scores, best first; empty unless the user asked for them."""
    rejected: list[str] = field(default_factory=list)
    start: float | None = None
    """Where a video's shot starts, in seconds."""
    end: float | None = None

    @property
    def keywords(self) -> list[str]:
        """What goes into formats that cannot tell a proposal from a tag."""
        return [*self.tags, *(tag for tag, _ in self.proposed)]
