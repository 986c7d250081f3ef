"""What a run says of its trusted predictions and its intervals, in sentences."""

from typing import Any

from ssljax.data.tasks import Classification
from ssljax.study.resemblance import Resemblance
from ssljax.study.verdict import readable

_LISTED_CLASSES = 5
_GUARANTEES = {
    "strict": "strict: the model never saw",
    "approximate": "approximate: the model also learned from",
}
# The other findings are among the warnings.
_RESEMBLANCES = {
    Resemblance.ALIKE: "The labeled rows resemble the unlabeled ones.",
    Resemblance.SHARES_DIFFER: (
        "The labeled rows resemble the unlabeled ones, except in the shares of the classes."
    ),
}


def describe(result: dict[str, Any]) -> list[str]:
    """The sentences for the entry `trust` of a `result.json`, which may be an earlier release's."""
    trust, labels = result["trust"], result["config"]["labels"]
    if not trust["max_error"]:
        return []
    lines = []
    if (independent := trust.get("independent_labels", labels)) < labels:
        lines.append(
            f"Copies and groups count once, so {labels:,} labels count as {independent:,}."
        )
    if (found := trust.get("resemblance")) in _RESEMBLANCES:
        lines.append(_RESEMBLANCES[found])
    return (_trusted(trust) if result["task"] == Classification.name else _intervals(trust)) + lines


def _intervals(trust: dict[str, Any]) -> list[str]:
    share = f"{100 * (1 - trust['max_error']):g}%"
    if trust["half_width"] is None:
        return [f"There are too few labels to find an interval that holds {share} of the values."]
    line = (
        f"About {share} of the true values lie between lower and upper, within "
        f"{readable(trust['half_width'])} of the prediction ({trust['held_out']:,} held-out labels)"
    )
    if trust["resemblance"] in (Resemblance.UNLIKE, Resemblance.CLUMPED):
        line += ", but only for rows like the labeled ones"
    return [f"{line}."]


def _trusted(trust: dict[str, Any]) -> list[str]:
    bound = f"{100 * trust['max_error']:g}%"
    if missing := trust["labels_missing"]:
        more = "1 more label" if missing == 1 else f"{missing:,} more labels"
        return [f"No prediction is trusted: showing an error below {bound} takes at least {more}."]
    if trust["threshold"] is None:
        if trust["predictions"] and trust.get("covered") == 0:
            return ["No prediction is trusted: the labels say nothing of the unlabeled rows."]
        return [
            f"No prediction is trusted: {trust['held_out']:,} held-out labels do not show an error "
            f"below {bound} for any threshold. Label more rows, or raise `max_error`."
        ]
    line = (
        f"With 95% confidence, at most {bound} of trusted predictions are wrong. The bound is "
        f"{_GUARANTEES[trust['guarantee']]} the {trust['held_out']:,} labels that set it."
    )
    if trust["predictions"]:
        line = f"{trust['rows']:,} of the {trust['predictions']:,} predictions are trusted. {line}"
    if not (classes := trust.get("untrusted_classes")):
        return [line]
    names = ", ".join(map(repr, classes[:_LISTED_CLASSES]))
    if len(classes) > _LISTED_CLASSES:
        names += f" or {len(classes) - _LISTED_CLASSES:,} more"
    return [line, f"No prediction of {names} is trusted: a rare class must show the bound alone."]
