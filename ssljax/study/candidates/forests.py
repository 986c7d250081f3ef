"""scikit-learn's trees, as the arrays of `tabular.Forest` and `tabular.RegressionForest`.

The trees are grown one by one, since on few labels its forests spend most of their time on checks.
"""

from typing import Any

import numpy as np
import sklearn
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

from ssljax.models import tabular
from ssljax.study.candidates.member import Member
from ssljax.types import PyTree

_MOST_LEAVES = 300_000
_MOST_VALUES = 20_000_000  # A leaf holds a value for each class.
_FEWEST_TREES = 20
_WIDE = 256  # Columns.
_MOST_TRIED = 2**21  # Values, at the roots of all the trees of a forest on wide rows.
_MOST_TARGETS = 32
_CODE_LENGTH = 16
_MOST_STAGES = 100
_TOTAL_RATE = 7.0  # The learning rates of all the stages, added up.
_MOST_BOOSTED_ROWS = 10_000


@sklearn.config_context(skip_parameter_validation=True)
def classifier(
    x: NDArray, y: NDArray, trees: int, seed: int, extra: bool, breadth: int = 1
) -> Member:
    """A random forest (Breiman 2001), or `extra` trees (Geurts, Ernst and Wehenkel 2006).

    A split tries `breadth` times the square root of the number of columns. The squared error of
    one-hot targets is the Gini impurity. Many classes get short random codes in their place, which
    is much faster (Joly, Geurts and Wehenkel 2014).
    """
    size, rng, x = int(y.max()) + 1, np.random.RandomState(seed), x.astype(np.float32)
    features = min(int(breadth * np.sqrt(x.shape[1])), x.shape[1])
    count, most = _sizes(x, trees, min(_MOST_LEAVES, _MOST_VALUES // size), features)
    grown, leaves, shares = [], [], [np.eye(size)]
    for _ in range(count):
        rows = np.arange(len(y)) if extra else rng.randint(len(y), size=len(y))
        codes = shares[0] if size <= _MOST_TARGETS else rng.randint(2, size=(size, _CODE_LENGTH))
        tree = _grow(x[rows], codes[y[rows]], extra, features, most, rng)
        counts = np.bincount(tree.apply(x[rows]) * size + y[rows], minlength=tree.node_count * size)
        counts = counts.reshape(-1, size)
        # Most leaves hold one class, and those share a row of the table.
        totals = counts.sum(axis=1, keepdims=True)
        mixed, start = counts.max(axis=1) < totals[:, 0], sum(map(len, shares))
        grown.append(tree)
        leaves.append(np.where(mixed, start + mixed.cumsum() - 1, counts.argmax(axis=1)))
        shares += [counts[mixed] / totals[mixed]] if mixed.any() else []
    return Member(tabular.Forest(), _arrays(grown, np.concatenate(leaves), np.concatenate(shares)))


@sklearn.config_context(skip_parameter_validation=True)
def extra_trees_regressor(x: NDArray, y: NDArray, trees: int, seed: int) -> Member:
    """Up to `trees` extremely randomized trees (Geurts, Ernst and Wehenkel 2006)."""
    rng, x = np.random.RandomState(seed), x.astype(np.float32)
    count, most = _sizes(x, trees, _MOST_LEAVES, features=x.shape[1])
    return _regressor([_grow(x, y, True, None, most, rng) for _ in range(count)], scale=1)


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
    # The model takes the mean of its trees, and boosting takes their sum.
    return _regressor([tree.tree_ for tree in fitted.estimators_[:, 0]], scale=rate * stages)


def _sizes(x: NDArray, trees: int, leaves: int, features: int) -> tuple[int, int | None]:
    """How many trees to grow, and to how many leaves, so that they have at most `leaves` in all.

    A tree's time grows with the rows times the `features` that a split tries. With many labels of
    wide rows, full forests would take longer than all the rest of a run.
    """
    rows, columns = x.shape
    room = leaves // rows
    if columns > _WIDE:
        room = min(room, _MOST_TRIED // (rows * features))
    count = min(trees, max(room, _FEWEST_TREES))
    return count, max(leaves // count, 2) if leaves // count < rows else None


def _grow(
    x: NDArray, targets: NDArray, extra: bool, features: int | None, leaves: int | None, rng: Any
) -> Any:
    tree = DecisionTreeRegressor(
        splitter="random" if extra else "best",
        max_features=features,
        max_leaf_nodes=leaves,
        random_state=rng,
    )
    return tree.fit(x, targets, check_input=False).tree_


def _regressor(trees: list[Any], scale: float) -> Member:
    is_leaf = np.concatenate([tree.children_left < 0 for tree in trees])
    values = scale * np.concatenate([tree.value[:, 0] for tree in trees])[is_leaf]
    return Member(tabular.RegressionForest(), _arrays(trees, is_leaf.cumsum() - 1, values))


def _arrays(trees: list[Any], leaves: NDArray, shares: NDArray) -> PyTree:
    """`leaves` has each node's row of `shares`, for the nodes of all the trees."""

    def joined(name: str) -> NDArray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = np.array([tree.node_count for tree in trees])
    roots, exact = sizes.cumsum() - sizes, joined("threshold")
    pairs = np.column_stack([joined("children_left"), joined("children_right")])
    own, threshold = np.arange(len(pairs))[:, None], exact.astype(np.float32)
    whole = {
        "roots": roots,
        "children": np.where(pairs < 0, own, np.repeat(roots, sizes)[:, None] + pairs),
        "leaf": leaves.clip(0),
        "feature": joined("feature").clip(0),
        "depth": max(tree.max_depth for tree in trees),
    }
    return {name: np.asarray(array, np.int32) for name, array in whole.items()} | {
        "threshold": np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold),
        "shares": shares.astype(np.float32),
    }
