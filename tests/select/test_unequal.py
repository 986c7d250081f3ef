import jax
import numpy as np
from scipy import optimize, special

from ssljax import select
from ssljax.select import unequal

from .test_adaptive import KEY, evidence, first_update


def test_crest_keeps_the_surest_of_each_class_in_the_reverse_of_the_labels_shares():
    # With 2, 8 and 1 labels, the shares are (2/8)^½, (1/8)^½ and 1.
    labels = [0] * 2 + [1] * 8 + [2] + [-1] * 12
    sure = np.array([0.6, 0.9, 0.5, 0.8])[:, None, None]
    pool = np.where(np.eye(3), sure, (1 - sure) / 2).swapaxes(0, 1).reshape(12, 3)
    seen = evidence(np.vstack([np.full((11, 3), 1 / 3), pool]), labels)
    selection, shares = first_update(select.Rebalanced(0.5), seen)
    np.testing.assert_allclose(shares, [0.5, 8**-0.5, 1], rtol=1e-5)
    assert selection.weight[11:].reshape(3, 4).tolist() == [[0, 1, 0, 1], [0, 1, 0, 0], [1] * 4]


def test_adsh_keeps_as_much_of_each_class_as_of_the_commonest_and_remembers_rows():
    def batch(*sure):
        return evidence([[1 - p, p] for p in (0.5, *sure)], [1, -1, -1, -1, -1])

    selector = select.EqualShare(0.9, memory=4)
    selection, state = first_update(selector, batch(0.95, 0.7, 0.4, 0.3))
    assert selection.labels.tolist() == [1, 1, -1, -1, 0]
    # Now 3 of class 1's 4 rows are sure, so class 0 keeps 0.8, 0.7 and 0.6, and drops 0.55.
    selection, state = jax.jit(selector.update)(state, batch(0.99, 0.98, 0.45, 0.2))
    assert selection.labels.tolist() == [1, 1, 1, -1, 0]
    np.testing.assert_allclose(state[1][1], [0.99, 0.98, 0.55, 0.8], rtol=1e-5)


def test_darp_s_probabilities_are_those_of_the_dual_problem_s_root():
    # The classes' masses are (3, 1). Scaled to the shares, which are equal, the odds fall by 3.
    first = np.array([0.95, 0.85, 0.7, 0.5])
    odds = special.logit(first) - np.log(3)
    entropy = special.entr(special.expit([odds, -odds])).sum(axis=0)
    price = optimize.brentq(lambda v: special.expit(odds - v * entropy).sum() - 2, -9, 9)
    probs = np.vstack([np.stack([first, 1 - first], axis=1), [0, 0]])
    found = jax.jit(unequal.refine)(probs, np.array([0.5, 0.5]), 2.0)
    np.testing.assert_allclose(found[:4, 0], special.expit(odds - price * entropy), atol=1e-4)
    assert not found[4].any()


def test_darp_moves_the_least_sure_rows_once_it_has_warmed_up():
    probs = [[0.5, 0.5]] * 2 + [[0.99, 0.01], [0.6, 0.4], [0.9, 0.1], [0.7, 0.3]]
    seen, selector = evidence(probs, [0, 1, -1, -1, -1, -1]), select.Refined(2, 0.5, memory=4)
    update = jax.jit(selector.update)
    early, state = update(selector.init(KEY, seen), seen)
    assert early.labels.tolist() == [0, 1, 0, 0, 0, 0]
    assert update(state, seen)[0].labels.tolist() == [0, 1, 0, 1, 0, 1]
