"""The share of pulsars that a search finds against their S/N, and its picture."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple
from xml.sax.saxutils import escape

WIDTH, HEIGHT = 640, 380
LEFT, RIGHT, TOP, BOTTOM = 64, 620, 20, 330
MARGIN_SNR = 0.4
# Told apart without colour too.
STYLES = (("#2b6cb0", "none", "#2b6cb0"), ("#a66a00", "6 4", "#fff"))


class Point(NamedTuple):
    snr: float
    n_found: int
    n_hidden: int

    def share(self) -> float:
        return self.n_found / self.n_hidden

    def bounds(self) -> tuple[float, float]:
        """Wilson's interval, at one standard deviation."""
        middle = (self.n_found + 0.5) / (self.n_hidden + 1)
        reach = math.sqrt(self.n_found * (1 - self.share()) + 0.25) / (self.n_hidden + 1)
        return middle - reach, middle + reach


class Curve(NamedTuple):
    name: str
    points: Sequence[Point]  # By rising S/N.

    def snr_for(self, share: float) -> float:
        """Where the line through the points first rises to that share; NaN if it does not."""
        for low, high in pairwise(self.points):
            if low.share() < share <= high.share():
                along = (share - low.share()) / (high.share() - low.share())
                return low.snr + along * (high.snr - low.snr)
        return math.nan


def draw(curves: Sequence[Curve]) -> str:
    """An SVG of one or two curves, whose points have the same S/Ns."""
    snrs = [point.snr for point in curves[0].points]
    lowest, highest = snrs[0] - MARGIN_SNR, snrs[-1] + MARGIN_SNR

    def x_of(snr: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (snr - lowest) / (highest - lowest), 1)

    def y_of(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * share, 1)

    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        f'viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">',
        "<title>The share of pulsars found, against their S/N</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}" text-anchor="middle">'
        "S/N of the perfectly folded profile</text>",
        f'<text transform="translate(16 {y_of(0.5)}) rotate(-90)" text-anchor="middle">'
        "Share found</text>",
    ]
    for percent in range(0, 101, 25):
        y = y_of(percent / 100)
        lines.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#ddd"/>')
        lines.append(f'<text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{percent}%</text>')
    lines += [
        f'<text x="{x_of(snr)}" y="{BOTTOM + 20}" text-anchor="middle">{snr:g}</text>'
        for snr in snrs
    ]
    for number, (curve, (colour, dashes, fill)) in enumerate(zip(curves, STYLES, strict=False)):
        aside = 4 * number - 2  # So that the bars do not hide each other.
        places = [(round(x_of(one.snr) + aside, 1), y_of(one.share())) for one in curve.points]
        key_x, key_y = RIGHT - 290, BOTTOM - 48 + 22 * number
        way = "L".join(f"{x} {y}" for x, y in places)
        lines.append(f'<g stroke="{colour}" fill="{fill}" stroke-width="1.5">')
        lines.append(
            f'<path d="M{key_x - 18} {key_y}h36M{way}" fill="none" stroke-dasharray="{dashes}"/>'
        )
        for (x, _), point in zip(places, curve.points, strict=True):
            low, high = point.bounds()
            lines.append(f'<path d="M{x} {y_of(low)}V{y_of(high)}" stroke-width="1"/>')
        lines += [f'<circle cx="{x}" cy="{y}" r="3.5"/>' for x, y in [(key_x, key_y), *places]]
        lines.append(f'</g><text x="{key_x + 26}" y="{key_y + 4}">{escape(curve.name)}</text>')
    return "\n".join([*lines, "</svg>\n"])
