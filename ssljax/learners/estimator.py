"""Self-training of a scikit-learn classifier, which cannot run inside a compiled loop."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ssljax.learners.self_training import relabel
from ssljax.models import hosted
from ssljax.select import Evidence, Selector
from ssljax.types import InputError, PyTree, Selection


def self_train(
    classifier: Any,
    x: Any,
    labels: NDArray,
    selector: Selector,
    rounds: int = 10,
    take_back: float = 0.0,
    seed: int = 0,
    classes: NDArray | None = None,
) -> tuple[Any, Selection]:
    """Returns a fitted clone of `classifier`, and the selection that it was last fitted to.

    Args:
        classifier: It needs `predict_proba` or `decision_function`.
        x: The rows, in any form that the classifier takes and a mask can index.
        labels: Class indices from 0, with -1 for an unlabeled row. Every class must occur.
        selector: Any that needs no features.
        rounds, take_back: As in `SelfTraining`.
        seed: For the selector, and for the classifier if it has none of its own.
        classes: The sorted labels, as a `class_weight` names them.
    """
    classifier = _checked(classifier, seed)
    # Some classifiers take only indices, so the labels go only to one that names them.
    if classes is None or not any(isinstance(v, dict) for v in _values(classifier, "class_weight")):
        classes = np.arange(labels.max() + 1)
    given = Selection.of(jnp.asarray(labels), len(classes))
    start = Evidence(given.labels, jnp.zeros_like(given.target))
    selection, state = given, selector.init(jax.random.key(seed), start)
    fitted = _fit(classifier, x, selection, classes)
    for _ in range(rounds - 1):
        logits = hosted.logits(fitted, x)
        new, state = _next(selector, state, selection, given.mask, logits, take_back)
        if np.array_equal(new.labels, selection.labels):
            break
        selection, fitted = new, _fit(classifier, x, new, classes)
    return fitted, selection


@jax.jit
def _next(
    selector: Selector, state: PyTree, old: Selection, given: Array, logits: Array, take_back: float
) -> tuple[Selection, PyTree]:
    def propose(labels: Array) -> tuple[Selection, PyTree]:
        return selector.update(state, Evidence(labels, logits))

    return relabel(old, given, logits, take_back, propose)


def _values(classifier: Any, name: str) -> list[Any]:
    """The values of the parameters with this name, in a pipeline's steps too."""
    return [value for key, value in classifier.get_params().items() if key.endswith(name)]


def _checked(classifier: Any, seed: int) -> Any:
    """A seeded clone. It refuses a classifier whose scores cannot rank rows."""
    pairwise = "ovo" in _values(classifier, "decision_function_shape")
    if pairwise and not hasattr(classifier, "predict_proba"):
        raise InputError("Scores for pairs of classes cannot rank rows. Use 'ovr' for 'ovo'.")
    settings = classifier.get_params()
    unset = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
    return clone(classifier).set_params(**dict.fromkeys(unset, seed))


def _fit(classifier: Any, x: Any, selection: Selection, classes: NDArray) -> Any:
    rows = np.asarray(selection.mask)
    labels, weight = classes[np.asarray(selection.labels)[rows]], np.asarray(selection.weight)[rows]
    if (weight == 1).all():
        return clone(classifier).fit(x[rows], labels)
    if not has_fit_parameter(classifier, "sample_weight"):
        raise InputError(
            f"{type(classifier).__name__} takes no sample_weight. Leave out the weighting."
        )
    return clone(classifier).fit(x[rows], labels, sample_weight=weight)
