"""Draws a cohort's figures as SVG, and as PNG through typst, so that neither needs Qt or a display."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from viewer.assets import asset
from viewer.cohort import charts
from viewer.cohort.agreement import Series
from viewer.cohort.ranking import RankedFork
from viewer.cohort.wording import p_text
from viewer.errors import TrajscopeError
from viewer.graph.match import Matching
from viewer.text import count, one_line

_WIDTH, _HEIGHT = 720, 440
_INK, _MUTED, _RULE = "#1c2330", "#5b6678", "#dfe3ea"
# Pairs across groups, then the baselines. The dashes tell them apart without colour.
_STYLES = (("#0b7a70", "none"), ("#5b6678", "7 4"), ("#a8487c", "2 3"))


@dataclass
class _Figure:
    x_end: float
    y_end: float
    left: float = 64
    top: float = 84
    right: float = _WIDTH - 24
    bottom: float = _HEIGHT - 72
    parts: list[str] = field(default_factory=list)

    def x(self, value: float) -> float:
        return round(self.left + value / self.x_end * (self.right - self.left), 2)

    def y(self, value: float) -> float:
        return round(self.bottom - value / self.y_end * (self.bottom - self.top), 2)

    def text(self, x: float, y: float, text: str, anchor: str = "start", fill: str = _MUTED, more: str = "") -> None:
        self.parts.append(
            f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}" {more}>{escape(one_line(text))}</text>'
        )

    def line(self, corners: Sequence[tuple[float, float]], stroke: str, width: float = 1, dashes: str = "none") -> None:
        self.parts.append(
            f'<polyline points="{_listed(corners)}" fill="none" stroke="{stroke}" stroke-width="{width}" '
            f'stroke-dasharray="{dashes}"/>'
        )

    def area(self, corners: Sequence[tuple[float, float]], fill: str, opacity: float) -> None:
        self.parts.append(f'<polygon points="{_listed(corners)}" fill="{fill}" fill-opacity="{opacity}"/>')

    def box(self, x0: float, y0: float, x1: float, y1: float, fill: str, opacity: float = 1) -> None:
        self.area([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], fill, opacity)

    def step_axes(self, series: Sequence[Series], x_title: str) -> None:
        for share in charts.whole_ticks(self.y_end * 100, 5):
            self.line([(self.left, self.y(share / 100)), (self.right, self.y(share / 100))], _RULE)
            self.text(self.left - 8, self.y(share / 100) + 4, f"{share}%", "end")
        for step in charts.whole_ticks(self.x_end, 14):
            self.text(self.x(step), self.bottom + 18, f"{step:,}", "middle")
        self.text((self.left + self.right) / 2, self.bottom + 38, x_title, "middle")
        for at, (one, (colour, dashes)) in enumerate(zip(series, _styles(series), strict=False)):
            y = 48 + 17 * at
            self.line([(self.left, y - 4), (self.left + 28, y - 4)], colour, 2.5, dashes)
            self.text(self.left + 36, y, f"{one_line(one.name, 74)} ({count(len(one.pairs), 'pair')})", fill=_INK)

    def svg(self, title: str, note: str) -> str:
        self.text(24, 26, title, fill=_INK, more='font-size="16" font-weight="bold"')
        self.text(24, _HEIGHT - 12, one_line(note, 125), more='font-size="10.5"')
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
            f'viewBox="0 0 {_WIDTH} {_HEIGHT}" font-family="Noto Sans, DejaVu Sans, sans-serif" font-size="12">\n'
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#ffffff"/>\n' + "\n".join(self.parts) + "\n</svg>\n"
        )


def _listed(corners: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in corners)


def _styles(series: Sequence[Series]) -> Sequence[tuple[str, str]]:
    return _STYLES[1:] if len(series) > 1 and series[0].is_baseline else _STYLES


def together_svg(series: Sequence[Series], matching: Matching) -> str:
    figure = _Figure(charts.last_step(series), 1, top=50 + 17 * len(series))
    figure.step_axes(series, "after step")
    has_band = False
    for one, (colour, dashes) in zip(series, _styles(series), strict=False):
        curve = charts.curve(one, int(figure.x_end))
        xs = list(map(figure.x, curve.steps))
        if curve.low:
            has_band = True
            low, high = (list(zip(xs, map(figure.y, edge), strict=True)) for edge in (curve.low, curve.high))
            figure.area(low + high[::-1], colour, 0.13)
        figure.line(list(zip(xs, map(figure.y, curve.shares), strict=True)), colour, 2.2, dashes)
    return figure.svg(charts.TOGETHER_TITLE, ("bands: 95%, resampling tasks · " if has_band else "") + str(matching))


def first_fork_svg(series: Sequence[Series], matching: Matching) -> str:
    bins = charts.histogram(series)
    tallest = max(max(shares) for shares in bins.shares)
    figure = _Figure(len(bins.shares[0]) * bins.width + 1, min(1, tallest * 1.1) or 1, top=50 + 17 * len(series))
    figure.step_axes(series, "step of the first fork")
    for at, (shares, (colour, _)) in enumerate(zip(bins.shares, _styles(series), strict=False)):
        for number, share in enumerate(shares):
            left, right = bins.bar(at, number)
            figure.box(figure.x(left), figure.y(0), figure.x(right), figure.y(share), colour)
    return figure.svg(charts.FIRST_FORK_TITLE, f"share of pairs; bars in the order of the legend · {matching}")


def outcomes_svg(fork: RankedFork, matching: Matching) -> str:
    branches = charts.branch_outcomes(fork)
    figure = _Figure(1, len(branches), left=40, top=64, right=_WIDTH - 40)
    figure.text(24, 46, f"{fork.place} · corrected p {p_text(fork.corrected_p)} · {fork.reading}")
    for share in range(0, 101, 25):
        figure.line([(figure.x(share / 100), figure.top), (figure.x(share / 100), figure.bottom)], _RULE)
        figure.text(figure.x(share / 100), figure.bottom + 18, f"{share}%", "middle")
    figure.text(_WIDTH / 2, figure.bottom + 38, "runs that succeeded", "middle")
    for at, branch in enumerate(branches):
        y, (rate, low, high) = figure.y(len(branches) - at - 0.65), branch.rate
        figure.text(figure.left + 4, y - 15, f"{one_line(branch.label, 84)}: {branch.outcomes}", fill=_INK)
        figure.box(figure.x(0), y - 9, figure.x(rate), y + 9, _STYLES[0][0], 0.55)
        figure.line([(figure.x(low or 0), y), (figure.x(high or 0), y)], _INK, 1.5)
        figure.box(figure.x(rate) - 3, y - 3, figure.x(rate) + 3, y + 3, _INK)
    return figure.svg(charts.OUTCOMES_TITLE, f"lines: 95% Wilson intervals · {matching}")


def as_png(svg: str) -> bytes:
    import typst

    # The drawing goes in as data, never as typst source.
    source = b'#set page(width: auto, height: auto, margin: 0pt)\n#image(bytes(sys.inputs.svg), format: "svg")'
    try:
        return typst.compile(
            source,
            format="png",
            ppi=192,
            sys_inputs={"svg": svg},
            font_paths=typst.Fonts(include_system_fonts=False, font_paths=[asset("fonts")]),
        )
    except RuntimeError as error:
        raise TrajscopeError(f"the figure could not be drawn as PNG: {error}") from None
