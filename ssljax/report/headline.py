"""The sentences that lead the report and the terminal's summary: how good is the model?"""

from typing import Any

from ssljax.data import metrics
from ssljax.study.scorecard import Scorecard
from ssljax.study.verdict import readable

PERCENTAGES = ("accuracy", "balanced_accuracy")
_WIDE = 0.05  # An interval so wide leaves a further digit without meaning.
_MEANINGS = {
    "accuracy": "the share of the rows that are predicted right",
    "balanced_accuracy": "the share of a class's rows that are found, averaged over the classes",
    "f1": "which is high only if a class is both found and seldom wrongly predicted",
    "roc_auc": "the chance that a row of a class is ranked above a row of another",
    "r2": "the share of the labels' variance that the model explains",
}


def describe(result: dict[str, Any]) -> list[str]:
    """The score first, then the class that it could hide, then what the metric is and why."""
    if "scorecard" not in result:  # The result is an earlier release's.
        return []
    metric = (result["scorecard"] or result)["metric"]
    choice = f"The metric is {metrics.TITLES[metric]}, {_MEANINGS[metric]}."
    if reason := result.get("metric_reason"):
        choice += f" It was chosen because {reason}."
    if (card := result["scorecard"]) is None:
        return ["The model has no score, since no label was held out to test it on.", choice]
    clause, details = _overall(card)
    if "classes" in card:
        details.append(_of_first_class(by_concern(card["classes"])))
        if unchecked := [c["class"] for c in card["classes"] if not c["rows"]]:
            others = f" or of {len(unchecked) - 1:,} more" if unchecked[1:] else ""
            details.append(f"No row of the class {unchecked[0]!r}{others} was checked.")
    else:
        details.append(f"Half of its predictions miss by {readable(card['median_error'])} or less.")
    return [f"On {scored_rows(result)}, {clause}.", " ".join(details), choice]


def beats_a_constant(card: Scorecard) -> bool:
    """Whether the whole interval lies above what one answer for every row would score."""
    return card["score"] is not None and card["score"]["low"] > card["constant"]


def by_concern(classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The scorecard's classes that have rows: of two the rarer first, else the most surely weak."""
    checked = [c for c in classes if c["rows"]]
    if len(checked) == 2:
        return checked if checked[0]["rows"] < checked[1]["rows"] else checked[::-1]
    return sorted(checked, key=lambda c: (c["found"] == c["rows"], c["recall"]["high"]))


def scored_rows(result: dict[str, Any]) -> str:
    """The rows that the scorecard is of, such as "300 held-out labels"."""
    card = result["scorecard"]
    names = {
        "test": f"{test_name(result).lower()} rows",
        "transductive": "rows whose labels were hidden",
        "held_out": "held-out labels",
    }
    return f"{card['rows']:,} {names[card['scored_on']]}"


def test_name(result: dict[str, Any]) -> str:
    """What to call the rows that the test metrics are of."""
    return "Validation" if result["config"]["validation"] else "Test"


def score(value: float, metric: str, digits: int = 4) -> str:
    """A metric's value, as it is usually written.

    Example:
        >>> score(0.91236, "accuracy"), score(0.91236, "f1", digits=2)
        ('91.24%', '0.91')
    """
    return f"{value:.{digits - 2}%}" if metric in PERCENTAGES else f"{value:.{min(digits, 3)}f}"


def _overall(card: Scorecard) -> tuple[str, list[str]]:
    """The main clause, and any sentence with the figures that it leaves out."""
    metric, classes = card["metric"], card.get("classes", ())
    answers = [c for c in classes if c["predicted"]]
    if len(answers) == 1 and answers[0]["found"] < card["rows"]:
        return f"the model always answers {answers[0]['class']!r}: it tells no classes apart", []
    if (estimate := card["score"]) is None:
        return f"{metrics.TITLES[metric]} cannot be measured, since their labels are all alike", []
    digits = 2 if estimate["high"] - estimate["low"] > _WIDE else 3
    value, low, high = (score(estimate[key], metric, digits) for key in ("value", "low", "high"))
    figure = f"{metrics.TITLES[metric]} is {value} (95% interval {low} to {high})"
    if beats_a_constant(card):
        return f"the model's {figure}", []
    constant = score(card["constant"], metric, digits)
    answer = "class" if classes else "value"
    return (
        f"the model is not shown to beat giving every row the same {answer}",
        [f"That would score {constant}, and the model's {figure}."],
    )


def _of_first_class(classes: list[dict[str, Any]]) -> str:
    if len(classes) > 2:
        worst = classes[0]
        if worst["found"] == worst["rows"]:
            return "It gets every one of them right."
        line = f"Its weakest class is {worst['class']!r}, where it finds {_found(worst)}."
        if (missed := sum(not c["found"] for c in classes)) > 1:
            line += f" In {missed:,} of the {len(classes):,} classes it finds none."
        return line
    rare = classes[0]
    line = f"It finds {_found(rare)} of the class {rare['class']!r}."
    if rare["found"]:
        precision = rare["precision"]["value"]
        line += f" When it predicts that class, it is right {precision:.0%} of the time."
    return line


def _found(scores: dict[str, Any]) -> str:
    return f"{scores['found']:,} of {scores['rows']:,} {'row' if scores['rows'] == 1 else 'rows'}"
