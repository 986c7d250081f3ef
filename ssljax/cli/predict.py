"""`ssljax predict`. It starts quickly, since it imports nothing that only training needs."""

from pathlib import Path

from absl.flags import DEFINE_string, FlagValues

from ssljax.data import sources
from ssljax.data.dataset import DEFAULT_DATA_DIR
from ssljax.data.tasks import Classification
from ssljax.report import predictions
from ssljax.run import display
from ssljax.run.predictor import Predictor
from ssljax.types import InputError

_FLAGS = {
    "workdir": (None, "The folder of a finished run."),
    "data": (None, "The rows to label, of the kind that the model was trained on."),
    "data_dir": (DEFAULT_DATA_DIR, "Where named data sets are kept."),
    "encoding": (None, "Of a CSV file, where it cannot be detected."),
    "date_order": (None, "dmy or mdy, where it differs from the training table's."),
    "method": (None, "Your package.module:name, if that defines a model of its own."),
    "output": ("predictions.csv", "A new CSV file."),
}


def define(values: FlagValues) -> None:
    for name, (default, meaning) in _FLAGS.items():
        DEFINE_string(name, default, meaning, flag_values=values)


def run(values: FlagValues) -> None:
    if not (values.workdir and values.data):
        raise InputError("predict needs --workdir, a finished run, and --data, the rows to label.")
    output = Path(values.output).expanduser()
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or choose another --output.")
    if values.method not in (None, "auto"):
        from ssljax import recipes

        recipes.find(values.method)  # Importing it defines any model of its own.
    predictor = Predictor.load(values.workdir)
    assert predictor.reader is not None, "A saved model has one."
    rows = sources.load_features(
        values.data,
        predictor.reader,
        data_dir=values.data_dir,
        encoding=values.encoding,
        date_order=values.date_order,
    )
    outputs, doubts = predictor.outputs(rows), predictor.doubts(rows)
    for line in rows.notes:
        display.show(line)
    classifies = isinstance(predictor.task, Classification)
    outcome = "not trusted" if classifies else "the interval may not hold"
    for sentence, marked in doubts.items():
        display.show(f"{sentence} ({marked.sum():,} of {len(marked):,} rows: {outcome}).")
    output.parent.mkdir(parents=True, exist_ok=True)
    predictions.write(output, predictions.table(predictor, outputs, doubts, rows.ids))
    print(f"Wrote {len(rows.x):,} predictions to {output}")
