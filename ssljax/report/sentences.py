"""What a run's result says, in sentences."""

from typing import Any

_STOP_REASONS = {
    "rounds_used_up": "the rounds were used up",
    "nothing_new": "the last round added nothing",
    "nothing_left": "no unlabeled row was left",
}
_GUARANTEES = {
    "strict": "strict: the model never saw",
    "approximate": "approximate: the model also learned from",
}


def summary(result: dict[str, Any]) -> str:
    """The lines that close a run."""
    kinds = {
        test_name(result): ("test_accuracy", "baseline_accuracy"),
        "Transductive": ("transductive_accuracy", "baseline_transductive_accuracy"),
    }
    lines = [
        f"{kind + ' accuracy':<22}{result[key]:7.2%}  {title}"
        for kind, keys in kinds.items()
        for title, key in zip((result["method"], "labels alone"), keys, strict=True)
        if result[key] is not None
    ]
    return "\n".join(lines + sentences(result))


def sentences(result: dict[str, Any]) -> list[str]:
    """The verdict first, then whatever else the reader should know."""
    lines = [result["verdict_sentence"], *result["warnings"]]
    if reason := _STOP_REASONS.get(result["stop_reason"]):
        lines.append(f"Self-training stopped because {reason}.")
    return lines + _trust(result["trust"])


def test_name(result: dict[str, Any]) -> str:
    """What to call the rows that the accuracies are of."""
    return "Validation" if result["config"]["validation"] else "Test"


def _trust(trust: dict[str, Any]) -> list[str]:
    if not trust["max_error"]:
        return []
    bound = f"{100 * trust['max_error']:g}%"
    if trust["labels_missing"]:
        more = f"{trust['labels_missing']:,} more label" + "s" * (trust["labels_missing"] > 1)
        return [f"No prediction is trusted: showing an error below {bound} takes at least {more}."]
    if trust["threshold"] is None:
        return [
            f"No prediction is trusted: {trust['held_out']:,} held-out labels do not show an error "
            f"below {bound} for any threshold. Label more rows, or raise --max_error."
        ]
    which = "{rows:,} of the {predictions:,} predictions are trusted. ".format(**trust)
    return [
        f"{which * bool(trust['predictions'])}With 95% confidence, at most {bound} of trusted "
        "predictions are wrong, if the "
        f"labeled rows were drawn at random. The bound is {_GUARANTEES[trust['guarantee']]} the "
        f"{trust['held_out']:,} labels that set it."
    ]
