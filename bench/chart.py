"""Draws a race as SVG: for each thread count a panel, and for each model a bar of Weft's speed over the best peer's."""

import math
from html import escape

from race import Row

LABEL_WIDTH, PANEL_WIDTH, PANEL_GAP, ROW_HEIGHT, TOP, BOTTOM = 230, 290, 30, 22, 64, 54
INK, FAINT, AHEAD, BEHIND = "#1f2328", "#d8dee4", "#2f6fb3", "#c8553d"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def draw_panel(ratios: list[float | None], title: str, left: float, most: float) -> list[str]:
    """One ratio for each line of the chart, or None where there was no race."""
    scale, bottom = PANEL_WIDTH / most, TOP + len(ratios) * ROW_HEIGHT

    def rule(ratio: float, colour: str) -> str:
        return f'<path d="M{left + ratio * scale:.1f} {TOP}V{bottom}" stroke="{colour}"/>'

    parts = [text(left, TOP - 10, title, 'font-weight="bold"')]
    step = 0.5 * math.ceil(most / 4)
    for tick in (step * index for index in range(int(most / step) + 1)):
        parts += [rule(tick, FAINT), text(left + tick * scale, bottom + 16, f"{tick:g}x", 'text-anchor="middle"')]
    for line, ratio in enumerate(ratios):
        y = TOP + line * ROW_HEIGHT
        if ratio:
            size = f'width="{ratio * scale:.1f}" height="{ROW_HEIGHT - 6}"'
            parts.append(f'<rect x="{left}" y="{y + 3}" {size} fill="{AHEAD if ratio >= 1 else BEHIND}"/>')
        parts.append(text(left + max(ratio or 0, 1) * scale + 5, y + 15, f"{ratio:.2f}" if ratio else "no result"))
    return [*parts, rule(1, INK)]


def draw_chart(rows: list[Row], setup: str) -> str:
    ratios = {(row.model, row.threads): row.ratios().get("best") for row in rows}
    models = list(dict.fromkeys(row.model for row in rows))
    thread_counts = sorted({row.threads for row in rows})
    most = 1.15 * max(1, *(ratio or 0 for ratio in ratios.values()))
    width = LABEL_WIDTH + max(len(thread_counts), 2) * (PANEL_WIDTH + PANEL_GAP)
    height = TOP + len(models) * ROW_HEIGHT + BOTTOM

    heading = "Weft's speed over that of the fastest peer on each model (past the black line, Weft is faster)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 24, heading, 'font-size="14" font-weight="bold"'),
        text(12, height - 12, setup, 'font-size="9.5"'),
    ]
    for line, model in enumerate(models):
        parts.append(text(LABEL_WIDTH - 10, TOP + line * ROW_HEIGHT + 15, model, 'text-anchor="end"'))
    for panel, threads in enumerate(thread_counts):
        title = f"{threads} thread{'s' if threads > 1 else ''}"
        left = LABEL_WIDTH + panel * (PANEL_WIDTH + PANEL_GAP)
        parts += draw_panel([ratios.get((model, threads)) for model in models], title, left, most)
    return "\n".join([*parts, "</svg>\n"])
