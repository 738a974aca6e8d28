"""Finds plain borders and black bars, the overlays that have no keypoints."""

import numpy as np

#: Levels by which a border's pixels may differ from its colour, and by which a photo's must.
EVEN, DISTINCT = 12, 24
#: The share of a side that a border may take.
WIDEST = 0.25
NO_BORDER = np.full(3, -1000, np.int16)


def border_colour(thumbnail: np.ndarray) -> np.ndarray:
    """(3,) int16: the RGB of a border along two opposite sides of (h, w, 3) pixels, or `NO_BORDER`."""
    pixels = thumbnail.astype(np.int16)
    for lines in (pixels, pixels.swapaxes(0, 1)):
        colour = lines[0, lines.shape[1] // 2]
        difference = np.abs(lines - colour).max(axis=2)
        if _starts_with_border(difference) and _starts_with_border(difference[::-1]):
            return colour
    return NO_BORDER


def share_border(colour: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n,) bool: which of the (n, 3) `border_colour`s are borders like the (3,) one."""
    return (others[:, 0] >= 0) & (np.abs(others - colour).max(axis=1) <= DISTINCT)


def _starts_with_border(difference: np.ndarray) -> bool:
    """A border ends along a straight line, which a plain ground behind an object does not."""
    width = int(np.argmax(difference.max(axis=1) > EVEN))
    if not 0 < width <= WIDEST * len(difference):
        return False
    # The border's last line is mixed with the photo, so the next one is looked at.
    return bool((difference[width + 1] > DISTINCT).mean() > 0.6)
