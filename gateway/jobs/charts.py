"""Bar charts as PNG, since many mail programs show no SVG. They hold numbers and dates only."""

import io
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

# Twice the size at which it is shown on a desktop, with type that is still legible on a phone.
WIDTH, HEIGHT, TOP, BASE, TYPE = 1104, 380, 22, 324, 32
STRONG, FAINT, GRID, INK = "#1f5f8b", "#bccfdc", "#e6e9ec", "#5f6b76"


class Bar(NamedTuple):
    value: int
    label: str  # "" for none
    strong: bool


def bars(chart: Sequence[Bar]) -> bytes:
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(TYPE)
    ticks = _ticks(max(bar.value for bar in chart))
    scale = (BASE - TOP) / ticks[-1]
    left = max(draw.textlength(_short(tick), font) for tick in ticks) + 18
    for tick in ticks:
        y = BASE - tick * scale
        draw.line((left, y, WIDTH, y), GRID if tick else FAINT, 2)
        draw.text((left - 14, y), _short(tick), INK, font, "rm")
    step, free = (WIDTH - left) / len(chart), 0.0
    half = min(step * 0.38, 45)
    for place, bar in enumerate(chart):
        x = left + (place + 0.5) * step
        if bar.value:
            top = BASE - max(bar.value * scale, 3)
            draw.rectangle((x - half, top, x + half, BASE), STRONG if bar.strong else FAINT)
        length = draw.textlength(bar.label, font)
        start = max(0, min(x - length / 2, WIDTH - length))
        if bar.label and start >= free:
            draw.line((x, BASE, x, BASE + 9), FAINT, 2)
            draw.text((start, BASE + 14), bar.label, INK, font)
            free = start + length + TYPE / 2
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _ticks(highest: int) -> range:
    """Round whole numbers, five at most, from 0 to at least the highest."""
    steps = (first * 10**power for power in range(19) for first in (1, 2, 5))
    step = next(step for step in steps if step * 4 >= highest)
    return range(0, max(highest, 3) + step, step)


def _short(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1e6:g}M"
    return f"{number / 1000:g}k" if number >= 1000 else str(number)
