"""scikit-learn's trees, as the arrays of `tabular.Forest` and `tabular.RegressionForest`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

from ssljax.models import tabular
from ssljax.study.candidates.member import Member
from ssljax.types import PyTree

_MOST_LEAVES = 300_000
_MOST_VALUES = 20_000_000  # A leaf holds a value for each class.
_MOST_STAGES = 100
_TOTAL_RATE = 7.0  # The learning rates of all the stages, added up.
_MOST_BOOSTED_ROWS = 10_000


def classifier(kind: type, x: NDArray, y: NDArray, trees: int, seed: int) -> Member:
    """A forest of up to `trees` trees, of a `kind` such as `RandomForestClassifier`."""
    leaves = min(_MOST_LEAVES, _MOST_VALUES // (int(y.max()) + 1))
    return Member(tabular.Forest(), _forest(kind, x, y, trees, leaves, seed))


def extra_trees_regressor(x: NDArray, y: NDArray, trees: int, seed: int) -> Member:
    """Up to `trees` extremely randomized trees (Geurts, Ernst and Wehenkel 2006)."""
    arrays = _forest(ExtraTreesRegressor, x, y, trees, _MOST_LEAVES, seed)
    return Member(tabular.RegressionForest(), arrays)


def boosted(x: NDArray, y: NDArray, trees: int, seed: int) -> Member:
    """Stochastic gradient boosting (Friedman 2002), on up to 10,000 of the shuffled rows."""
    stages = min(trees, _MOST_STAGES)
    rate = min(_TOTAL_RATE / stages, 0.5)
    fitted = GradientBoostingRegressor(
        learning_rate=rate,
        n_estimators=stages,
        subsample=0.5 if len(y) > 1 else 1.0,
        min_samples_leaf=3,
        max_features=0.5,
        init="zero",
        random_state=seed,
    ).fit(x[:_MOST_BOOSTED_ROWS], y[:_MOST_BOOSTED_ROWS])
    arrays = _arrays([tree.tree_ for tree in fitted.estimators_[:, 0]])
    # The model takes the mean of its trees, and boosting takes their sum.
    arrays["shares"] *= rate * stages
    return Member(tabular.RegressionForest(), arrays)


def _forest(kind: type, x: NDArray, y: NDArray, trees: int, leaves: int, seed: int) -> PyTree:
    """With at most `leaves` leaves in all, so that its size stops growing with the labels."""
    count = min(trees, max(_MOST_LEAVES // len(y), 20))  # Many labels need fewer trees.
    forest = kind(
        count,
        max_leaf_nodes=max(leaves // count, 2) if leaves // count < len(y) else None,
        n_jobs=-1 if len(y) > 1000 else 1,
        random_state=seed,
    )
    return _arrays([tree.tree_ for tree in forest.fit(x, y).estimators_])


def _arrays(trees: list[Any]) -> PyTree:
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    size = trees[0].value.shape[2]
    # A classifier's leaves mostly hold one class, and those share a row of the table.
    shares, children, leaves = [np.eye(size)], [], []
    for root, tree in zip(roots, trees, strict=True):
        leaf, value = tree.children_left < 0, tree.value[:, 0]
        pair = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(leaf[:, None], np.arange(len(leaf))[:, None], pair))
        mixed = leaf & (value.max(axis=1) != 1)
        leaves.append(np.where(mixed, size + mixed.cumsum() - 1, value.argmax(axis=1)))
        shares.append(value[mixed])
        size += mixed.sum()
    exact = np.concatenate([tree.threshold for tree in trees])
    threshold = exact.astype(np.float32)
    whole = {
        "roots": roots,
        "children": np.concatenate(children),
        "leaf": np.concatenate(leaves),
        "feature": np.concatenate([tree.feature.clip(0) for tree in trees]),
        "depth": max(tree.max_depth for tree in trees),
    }
    return {name: np.asarray(array, np.int32) for name, array in whole.items()} | {
        "threshold": np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold),
        "shares": np.concatenate(shares).astype(np.float32),
    }
