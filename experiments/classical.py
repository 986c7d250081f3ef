"""The classical families in one table, each beside its baseline and its peer.

pip install ".[peers]"
python experiments/classical.py --data=mnist --peers
"""

from dataclasses import replace

from absl import flags

from harness import cells, command, markdown, peers, studies
from ssljax.hyperparameters import require_choice
from ssljax.job import Job

_ONLY = flags.DEFINE_list("only", None, "Run only these methods.")
_PEERS = flags.DEFINE_bool("peers", False, "Also run scikit-learn, sslearn and graphlearning.")


def _variant(**settings: float) -> Job:
    return Job(method="self_training", model="logistic", labels=600, settings=settings)


ROWS: list[tuple[Job, peers.Peer | None]] = [
    (Job(method="label_spreading", labels=600), peers.label_spreading),
    (Job(method="poisson", labels=600), None),
    (Job(method="poisson", labels=10), peers.poisson),
    (Job(method="em", labels=600), None),
    (Job(method="cluster_label", labels=600), None),
    (Job(method="s3vm", labels=600), None),
    (Job(method="autoencoder", labels=600), None),
    (Job(method="co_training", labels=600), None),
    (Job(method="co_training", model="logistic", labels=600), peers.co_training),
    (Job(method="gan", labels=100), None),
    (_variant(), peers.self_training),
    (_variant(k=5000), None),
    (_variant(threshold=0), None),
    (_variant(threshold=0, weighted=True), None),
    (_variant(take_back=0.8), None),
]


def main(values: flags.FlagValues) -> None:
    for name in _ONLY.value or ():
        require_choice(name, dict.fromkeys(job.method for job, _ in ROWS), "method of this table")
    dataset, lines = studies.images(values), []

    def run_peer(job: Job, peer: peers.Peer) -> cells.Cell:
        prepared = job.prepare(dataset)
        settings = cells.describe(prepared) | {"peer": peer.__name__}
        return cells.stored(command.folder(values), settings, lambda _: peer(prepared))

    def line(name: str, job: Job, done: list[cells.Cell]) -> list[str]:
        figures = (
            studies.percent(done, key) for key in ("accuracy", "accuracy_alone", "transductive")
        )
        return [name, str(job.labels), *figures, studies.seconds(done)]

    for job, peer in ROWS:
        if job.method in (_ONLY.value or [job.method]):
            parts = [job.method, job.model, *(f"{k}={v}" for k, v in job.settings.items())]
            name = ", ".join(f"`{part}`" for part in parts if part)
            lines.append(line(name, job, studies.measure(values, job, dataset)))
            if peer and _PEERS.value:
                done = [run_peer(replace(job, seed=seed), peer) for seed in command.seeds(values)]
                lines.append(line(f"↳ {peer.__doc__}".rstrip("."), job, done))
    header = ["Method", "Labels", "Test", "Labels alone", "Transductive", "CPU seconds"]
    command.show(values, "classical", markdown.table(header, lines))


if __name__ == "__main__":
    command.run(main, "classical", "mnist")
