"""The README's table of results."""

from statistics import mean

import manual
from harness import markdown


def tables() -> dict[str, str]:
    five, untuned, embedded, rare = (
        manual.result(f"auto/{name}")["means"]
        for name in ("tables", "small_tables", "pretrained", "rare")
    )
    rows = [
        _row("[Five tables](docs/auto.md#tables), 5 or 10 labels a class", five, "forest"),
        _row(
            "[19 tables that it was not tuned on](docs/auto.md#tables-that-it-was-not-tuned-on), "
            "10 to 70 labels",
            untuned,
            "forest",
        ),
        _row(
            "[Six sets of text and photographs](docs/auto.md#text-photographs-and-sound), 4 labels "
            "a class",
            embedded,
            "logistic",
        ),
        *map(_mnist, manual.result("images/auto")["rows"]),
    ]
    table = markdown.table(["Data", "Accuracy", "Labels alone", "Compare with"], rows)
    sentence = (
        "On three tables with [a rare class](docs/auto.md#a-rare-class), its balanced accuracy is "
        f"{rare['balanced_accuracy']:.1f}. scikit-learn's best class-weighted model has "
        f"{rare['peer_balanced_accuracy']:.1f}."
    )
    return {"headlines": f"{table}\n\n{sentence}"}


def _row(title: str, means: dict[str, float], peer: str) -> list[str]:
    name = {"forest": "A random forest", "logistic": "Logistic regression on the same embeddings"}
    scores = [f"{means[key]:.1f}" for key in ("auto", "alone")]
    return [title, *scores, f"{name[peer]}: {means[peer]:.1f}"]


def _mnist(row: dict) -> list[str]:
    seeds = "one seed" if len(row["accuracies"]) == 1 else f"{len(row['accuracies'])} seeds"
    scores = [f"{100 * mean(row[key]):.1f}" for key in ("accuracies", "baseline_accuracies")]
    return [f"[MNIST](docs/results.md), {row['labels']} labels, {seeds}", *scores, ""]
