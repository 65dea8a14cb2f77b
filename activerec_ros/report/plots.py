"""Charts and heatmaps, as data URIs, so that a page needs no other file."""

import base64
import io
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.pixels import encode_file

_STYLE: Any = {
    "text.parse_math": False,  # a class may be called $x$
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "",
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MOST_NAMED_CLASSES, _MOST_NUMBERED_CLASSES = 60, 20
_NO_DATA = 0.88


@dataclass(frozen=True)
class Line:
    run: int
    """Gives its colour."""
    x: Sequence[float] | np.ndarray
    y: Sequence[float] | np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None
    dashed: bool = False


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture_uri(rgb: np.ndarray) -> str:
    return data_uri(encode_file(rgb), "image/png")


def colour_of(run: int) -> str:
    return matplotlib.colors.to_hex(matplotlib.colormaps["tab20"](2 * run % 20 + run // 10 % 2))


def line_chart(lines: Sequence[Line], x_label: str, y_label: str) -> str:
    """The values are shares. So is x, unless it holds whole numbers."""
    with _new_axes(4.6, 3.1) as axes:
        for line in lines:
            style = "--" if line.dashed else "o-" if len(line.x) < 13 else "-"
            axes.plot(
                line.x, line.y, style, color=colour_of(line.run), markersize=3.5, clip_on=False
            )
            if line.band:
                axes.fill_between(line.x, *line.band, color=colour_of(line.run), alpha=0.15, lw=0)
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
        highest = max(np.max(line.band[1] if line.band else line.y) for line in lines)
        lowest = min(np.min(line.band[0] if line.band else line.y) for line in lines)
        bottom, top = axes.get_ylim()  # its margins must not reach past 0 or 100%
        axes.set_ylim(max(bottom, min(lowest, 0)), min(top, max(highest, 1)))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        whole = np.asarray(lines[0].x).dtype.kind == "i"
        axes.xaxis.set_major_formatter(EngFormatter(sep="") if whole else PercentFormatter(1, 0))
        axes.xaxis.set_major_locator(
            MaxNLocator(8, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1)
        )
        return _svg_uri(axes)


def confusion_chart(counts: np.ndarray, truths: list[str], guesses: list[str]) -> str:
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    named = max(counts.shape) <= _MOST_NAMED_CLASSES
    letters = max(map(_width, truths + guesses)) if named else 0
    side = float(np.clip(2.2 + 0.24 * len(truths), 3.5, 11)) + 0.07 * max(letters - 12, 0)
    with _new_axes(side, side) as axes:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set(xlabel="best guess", ylabel="true class")
        if named:
            axes.set_xticks(range(len(guesses)), guesses, rotation=90)
            axes.set_yticks(range(len(truths)), truths)
        if max(counts.shape) <= _MOST_NUMBERED_CLASSES:
            for row, column in np.argwhere(shares >= 0.005):
                share = shares[row, column]
                ink = "white" if share > 0.5 else "black"
                axes.text(
                    column, row, f"{100 * share:.0f}", ha="center", va="center", c=ink, size=7
                )
        return _svg_uri(axes)


def heatmap(grid: ViewGrid, shares: np.ndarray) -> str:
    """One pixel for each view; grey where the share is not a number, or there is no view."""
    rows, columns = grid.cells.T
    picture = np.full((rows.max() + 1, columns.max() + 1, 3), _NO_DATA)
    known = np.isfinite(shares)
    picture[rows[known], columns[known]] = matplotlib.colormaps["viridis"](shares[known])[:, :3]
    return picture_uri((255 * picture).astype(np.uint8))


def colour_scale() -> str:
    """Of the heatmaps, from 0 to 1."""
    return picture_uri(
        matplotlib.colormaps["viridis"](np.linspace(0, 1, 64)[None], bytes=True)[..., :3]
    )


@contextmanager
def _new_axes(width: float, height: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained").add_subplot()


def _svg_uri(axes: Axes) -> str:
    svg, figure = io.BytesIO(), axes.get_figure()
    assert isinstance(figure, Figure)
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return data_uri(svg.getvalue(), "image/svg+xml")


def _width(name: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in name)
