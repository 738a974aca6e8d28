"""From verdicts on pairs to groups. Being a copy is not transitive: one thumbnail fits two invoices."""

from collections.abc import Mapping

from regiontag_core.verdicts import CLEARLY_DIFFERENT, Verdict

#: A picture that fits the firsts of two groups joins one only if the other differs this many times as much.
_CLEARLY_WORSE = 1.5
#: Differences below this are the noise of any copy, and say nothing of which fit is better.
_NEGLIGIBLE = 0.2

#: Each picture's verdicts on the others that it was compared with.
Verdicts = Mapping[str, Mapping[str, Verdict]]


def group(pixels: Mapping[str, int], verdicts: Verdicts) -> list[list[str]]:
    """Groups the pictures, which come largest first. Each is a verified copy of its group's first."""
    groups: dict[str, list[str]] = {}
    for picture in pixels:
        fits = {
            first: verdict
            for first, verdict in verdicts.get(picture, {}).items()
            if first in groups and verdict.is_copy and _agrees(picture, groups[first], pixels, verdicts)
        }
        groups.setdefault(_clear_best(fits) or picture, []).append(picture)
    return list(groups.values())


def _clear_best(fits: Mapping[str, Verdict]) -> str | None:
    """Of the firsts that a picture fits. One that shows all of it goes before one that shows a part."""
    covering = {first: verdict for first, verdict in fits.items() if verdict.coverage >= 1}
    ranked = sorted((verdict.difference, first) for first, verdict in (covering or fits).items())
    if len(ranked) > 1 and ranked[1][0] <= _CLEARLY_WORSE * max(ranked[0][0], _NEGLIGIBLE):
        return None
    return ranked[0][1] if ranked else None


def _agrees(picture: str, members: list[str], pixels: Mapping[str, int], verdicts: Verdicts) -> bool:
    """Pictures that show more than the first, in width or in detail, must be copies of each other too."""
    first, *others = members

    def shows_more(member: str) -> bool:
        coverage = verdicts[first][member].coverage
        return coverage > 1 or pixels[member] > 1.1 * coverage * pixels[first]

    for other in others:
        verdict = verdicts[picture].get(other)
        if verdict and verdict.difference >= CLEARLY_DIFFERENT:
            return False
        if shows_more(picture) and shows_more(other) and not (verdict and verdict.is_copy):
            return False
    return True
