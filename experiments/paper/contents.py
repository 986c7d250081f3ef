"""The experiments, in the paper's order."""

from paper import clusters, comparison, curves, networks, self_training
from paper.experiment import Experiment, Result
from paper.lab import Lab


def _table2(lab: Lab) -> Result:
    return comparison.measure(lab, self_training.table2_rows(lab) + networks.table2_rows(lab))


def _figure3(lab: Lab) -> Result:
    panels = curves.measure(lab, "gmm_self_training", curves.MIXTURES)
    return panels | comparison.measure(lab, self_training.first_stage_rows(lab))


def _figure3_tables(result: Result) -> str:
    lead = "Classic and GMM selection with each preset's own settings and steps:"
    return "\n\n".join([curves.table(result), lead, comparison.table(result)])


def _figure5(lab: Lab) -> Result:
    accuracies = comparison.measure(lab, networks.figure5_rows(lab))
    return accuracies | {"step_seconds": networks.step_seconds(lab)}


TABLE_1 = Experiment(
    "table1", lambda lab: comparison.measure(lab, self_training.table1_rows(lab)), comparison.table
)
TABLE_2 = Experiment("table2", _table2, comparison.table)
FIGURE_2 = Experiment(
    "figure2",
    lambda lab: curves.measure(lab, "percentile_self_training", curves.PERCENTILES),
    curves.table,
    lambda lab, result: {"figure2": curves.draw(result)},
)
FIGURE_3 = Experiment(
    "figure3",
    _figure3,
    _figure3_tables,
    lambda lab, result: {"figure3": curves.draw(result), "clusters": clusters.draw(lab)},
)
FIGURE_4 = Experiment(
    "figure4",
    lambda lab: comparison.measure(lab, networks.figure4_rows(lab)),
    comparison.table,
    lambda lab, result: {"figure4": comparison.draw(result)},
)
FIGURE_5 = Experiment(
    "figure5", _figure5, comparison.table, lambda lab, result: {"figure5": comparison.draw(result)}
)
ABLATION = Experiment(
    "ablation", lambda lab: comparison.measure(lab, networks.ablation_rows(lab)), comparison.table
)
FULL_FIRST_STAGE = Experiment(
    "full_first_stage",
    lambda lab: comparison.measure(lab, networks.full_length_rows(lab, first_stage=True)),
    comparison.table,
)
FULL_ALL_ROWS = Experiment(
    "full_all_rows",
    lambda lab: comparison.measure(lab, networks.full_length_rows(lab, first_stage=False)),
    comparison.table,
)
ALL = (TABLE_1, TABLE_2, FIGURE_2, FIGURE_3, FIGURE_4, FIGURE_5)
PUBLISHED = (*ALL, ABLATION, FULL_FIRST_STAGE, FULL_ALL_ROWS)
