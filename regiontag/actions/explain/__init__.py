"""Shows what the cues see in a picture, and what they match between two."""

from regiontag.actions.explain.explanation import Explanation
from regiontag.actions.explain.figures import explain

__all__ = ["Explanation", "explain"]
