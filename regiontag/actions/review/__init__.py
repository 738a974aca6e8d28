"""The Python API behind the web page. Start at `Review`."""

from regiontag.actions.review.review import Review

__all__ = ["Review"]
