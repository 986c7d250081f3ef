"""A comparison as a table, in Markdown and in LaTeX."""

import re
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from ssljax.compare.summary import BySeed
from ssljax.data.metrics import TITLES
from ssljax.report.headline import PERCENTAGES

Result = dict[str, Any]

_TEXT_COLUMNS = 2
_LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After a row's end, LaTeX would read it and a star as options.
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",  # noqa: RUF001
    "²": "$^2$",
}


def scale(result: Result) -> int:
    """It is 100 for a metric that is shown in percent."""
    return 100 if result["metric"] in PERCENTAGES else 1


def title(result: Result) -> str:
    """What to call the metric at the start of a heading."""
    name = TITLES[result["metric"]]
    return name[0].upper() + name[1:]


def present(values: BySeed) -> list[float]:
    return [value for value in values if value is not None]


def markdown(result: Result, escaped: bool = True) -> str:
    """The table, its caption and any failures. Its columns line up, so it suits a terminal too."""
    escape = _escape_markdown if escaped else str
    header, *rows = [list(map(escape, line)) for line in _lines(result)]
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (w - 1) + ("-" if i < _TEXT_COLUMNS else ":") for i, w in enumerate(widths)]

    def joined(cells: Sequence[str]) -> str:
        padded = [
            cell.ljust(width) if i < _TEXT_COLUMNS else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
        ]
        return f"| {' | '.join(padded)} |"

    table = "\n".join(map(joined, [header, rule, *rows]))
    failures = "\n".join(map(escape, _failures(result)))
    return "\n\n".join(filter(None, [table, escape(_caption(result)), failures])) + "\n"


def latex(result: Result) -> str:
    """A `table` to `\\input`. It needs the packages booktabs and graphicx."""

    def escape(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    lines = _lines(result)
    header, *rows = [" & ".join(map(escape, line)) + r" \\" for line in lines]
    columns = "l" * _TEXT_COLUMNS + "r" * (len(lines[0]) - _TEXT_COLUMNS)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escape(_caption(result))}}}",
            r"\smallskip",
            r"\resizebox{\linewidth}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}}",
            "\\end{table}\n",
        ]
    )


def _lines(result: Result) -> list[list[str]]:
    """The header and the rows. A column of figures that no row has is left out."""
    factor, rows = scale(result), result["rows"]
    digits = 2 if factor == 100 else 3

    def number(value: float, sign: str = "") -> str:
        return f"{factor * value:{sign}z.{digits}f}".replace("-", "−")  # noqa: RUF001

    def spread(values: BySeed) -> str:
        if not (found := present(values)):
            return ""
        text = number(statistics.mean(found))
        if len(found) > 1:
            text += f" ± {number(statistics.stdev(found))}"
        return text if len(found) == len(values) else f"{text} ({len(found)} of {len(values)})"

    def difference(paired: dict[str, Any] | None) -> str:
        if paired is None:
            return ""
        ends = " to ".join(number(end, "+") for end in paired["interval"] or ())
        return number(paired["mean"], "+") + (f" ({ends})" if ends else "")

    columns: dict[str, Callable[[dict[str, Any]], str]] = {
        "Labels": lambda row: f"{row['labels']:,}",
        "Steps": lambda row: _span(row["steps_taken"]),
        title(result): lambda row: spread(row["scores"]) or "failed",
        "Labels alone": lambda row: spread(row["baseline_scores"]),
        "Gain": lambda row: difference(row["gain"]),
        f"Against {rows[0]['method']}": lambda row: difference(row["against_first"]),
        "Seconds": lambda row: _median(row["seconds"]),
    }
    if result["device_kinds"] == ["cpu"]:
        columns["CPU seconds"] = lambda row: _median(row["cpu_seconds"])
    columns = {name: cell for name, cell in columns.items() if any(map(cell, rows))}
    lines = [[r["method"], r["model"] or "", *(cell(r) for cell in columns.values())] for r in rows]
    return [["Method", "Model", *columns], *lines]


def _caption(result: Result) -> str:
    seeds, unit = result["seeds"], " in percent" if scale(result) == 100 else ""
    text = f"{title(result)}{unit} for {result['data']}, on the {result['tested_on']}"
    if result["imbalance"]:
        text += f", trained on a long tail of {result['imbalance']:g} to 1"
    if result["open_set"]:
        text += f", with {result['open_set']} of its classes only in the unlabeled rows"
    if len(seeds) == 1:
        return f"{text}, with seed {seeds[0]}. One seed gives no intervals."
    return (
        f"{text}: the mean and standard deviation of seeds {', '.join(map(str, seeds))}. "
        "Differences are paired by seed, with 95% intervals. Times are medians of one training."
    )


def _failures(result: Result) -> list[str]:
    """A line for the seeds of a row that failed in the same way."""
    seeds: dict[tuple[str, str], list[str]] = {}
    for each in result["failures"]:
        name = f"{each['method']}, {each['labels']:,} labels{' alone' if each['baseline'] else ''}"
        seeds.setdefault((name, each["error"]), []).append(f"seed {each['seed']}")
    return [f"- Failed: {name}, {', '.join(some)}. {why}" for (name, why), some in seeds.items()]


def _span(values: BySeed) -> str:
    found = present(values)
    return " to ".join(f"{end:,}" for end in sorted({min(found), max(found)})) if found else ""


def _median(seconds: BySeed) -> str:
    if not (found := present(seconds)):
        return ""
    median = statistics.median(found)
    return f"{median:,.{1 if median < 10 else 0}f}"


def _escape_markdown(text: str) -> str:
    """An underscore between letters or digits marks nothing up, and stays as it is."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
