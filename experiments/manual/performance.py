"""The tables of `docs/performance.md`, from what `benchmark.py` and `neighbors.py` stored."""

import statistics
from typing import Any

import manual
from harness import markdown
from speed import timing

Result = dict[str, Any]

_COLUMNS = {
    "peers": ("Job", "Time", "First call", "Peer", "Peer's time over ours", "Peak memory", "Notes"),
    "command": ("Job", "Time", "CPU time", "Peak memory"),
    "python": ("Job", "Time", "First call", "Peak memory", "Notes"),
}


def tables() -> dict[str, str]:
    benchmark = manual.result("benchmark")
    about, versions = benchmark["machine"], benchmark["machine"]["versions"]
    machine = (
        f"These figures are from {about['cores']} cores ({about['cpu']}), with JAX "
        f"{versions['jax']}, PyTorch {versions['torch']} and scikit-learn "
        f"{versions['scikit-learn']}."
    )
    sentences = {"speed_machine": machine, "speed_summary": _summary(benchmark["results"])}
    return sentences | of(benchmark["results"]) | of_neighbors(manual.result("neighbors"))


def of(results: dict[str, list[Result]]) -> dict[str, str]:
    """A table for each kind of job. That of a kind without results is empty."""
    texts = {}
    for name, columns in _COLUMNS.items():
        rows = [cells(r) for sizes in results.values() for r in sizes if r["table"] == name]
        table = markdown.table(columns, [[row[column] for column in columns] for row in rows])
        texts[f"speed_{name}"] = table if rows else ""
    return texts


def of_neighbors(results: Result) -> dict[str, str]:
    """The tables of the approximate search, and of the accuracy of its graph."""
    searches, graphs = [], []
    for name, found in results["sets"].items():
        for search, score in found["searches"].items():
            row = f"{name}, {results['rows']:,}", search
            searches.append([*row, f"{score['recall']:.2f}", f"{score['s']:.0f} s"])
        for graph, accuracies in found["graphs"].items():
            row = f"{name}, {results['exact_rows']:,}", graph
            graphs.append([*row, *(markdown.percent([value]) for value in accuracies.values())])
    return {
        "speed_searches": markdown.table(("Rows", "Search", "Recall", "CPU time"), searches),
        "speed_graphs": markdown.table(("Rows", "Graph", "Unlabeled rows", "Test rows"), graphs),
    }


def cells(result: Result) -> dict[str, str]:
    """What there is to say of one job on one input, by column."""
    turns, (first, *later) = _turns(result["seconds"]), result["seconds"]["ssljax"]
    peer = _fastest_peer(turns)
    return {
        "Job": result["title"],
        "Time": timing.duration(turns["ssljax"]),
        "First call": timing.duration([first]) if later else "",
        "CPU time": timing.duration(_turns(result["cpu_seconds"])["ssljax"]),
        "Peer": peer and f"{peer}, {timing.duration(turns[peer])}",
        "Peer's time over ours": peer and timing.ratio(turns[peer], turns["ssljax"]),
        "Peak memory": f"{result['peak_gb']:.2f} GB",
        "Notes": "; ".join(f"{name}: {value:.4g}" for name, value in result["facts"].items()),
    }


def _summary(results: dict[str, list[Result]]) -> str:
    mlp, cnn, em = (_speedups(results[job][-1]) for job in ("mlp", "paper_cnn", "mixture"))
    return (
        f"[On a CPU](docs/performance.md), a Π step is {statistics.median(mlp):.1f} times as fast "
        f"as PyTorch's for the MLP. For the paper's CNN, that varies from {min(cnn):.1f} to "
        f"{max(cnn):.1f}. Mixture EM is {statistics.median(em):.1f} times as fast as "
        "scikit-learn's."
    )


def _speedups(result: Result) -> list[float]:
    """The fastest peer's time over ours, for each turn."""
    turns = _turns(result["seconds"])
    pairs = zip(turns[_fastest_peer(turns)], turns["ssljax"], strict=True)
    return [theirs / ours for theirs, ours in pairs]


def _turns(seconds: dict[str, list[float]]) -> dict[str, list[float]]:
    """The turns after the first, or else the only one."""
    return {name: turns[1:] or turns for name, turns in seconds.items()}


def _fastest_peer(turns: dict[str, list[float]]) -> str:
    peers = [name for name in turns if name != "ssljax"]
    return min(peers, key=lambda name: statistics.median(turns[name]), default="")
