import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import hyperparameters, select
from ssljax.types import InputError

KEY = jax.random.key(0)


def evidence(probs, labels=None, **more):
    labels = jnp.full(len(probs), -1) if labels is None else jnp.array(labels)
    return select.Evidence(labels, jnp.log(jnp.array(probs)), **more)


def first_update(selector, seen):
    return jax.jit(selector.update)(selector.init(KEY, seen), seen)


def test_flexmatch_lowers_the_threshold_of_the_class_that_lags():
    # The counts are 4 and 2, so the thresholds are 0.95 and 0.95 / 3.
    state, selector = jnp.array([0, 0, 0, 0, 1, 1, 3, 4, 4, 4, 4, 4]), select.Curriculum()
    probs = [[0.94, 0.03, 0.03], [0.3, 0.4, 0.3], [0.01, 0.01, 0.98]]
    selection, state = selector.update(state, evidence(probs, index=jnp.array([6, 4, 0])))
    assert selection.labels.tolist() == [-1, 1, 2]
    assert state.tolist()[:7] == [2, 0, 0, 0, 1, 1, 3]


def test_flexmatch_starts_low_while_most_rows_are_uncounted():
    # β is 2/3, so class 0 has the threshold 0.95 / 2.
    probs = [[0.47, 0.3, 0.23], [0.48, 0.3, 0.22]]
    seen = evidence(probs, index=jnp.arange(2))
    assert select.Curriculum().update(jnp.array([0, 0, 3, 3, 3]), seen)[0].labels.tolist() == [
        -1,
        0,
    ]


def test_freematch_s_thresholds_follow_the_unlabeled_rows():
    seen = evidence([[0.9, 0.1], [0.6, 0.4], [0.45, 0.55], [0.01, 0.99]], [-1, -1, -1, 0])
    selection, (tau, p) = first_update(select.SelfAdaptive(decay=0.25), seen)
    assert tau == pytest.approx(0.125 + 0.75 * 2.05 / 3)
    np.testing.assert_allclose(p, [0.6125, 0.3875], rtol=1e-6)
    assert selection.labels.tolist() == [0, -1, 1, 0]


def test_softmatch_s_weights():
    selection, (m, v) = first_update(select.SoftWeight(0.0), evidence([[0.9, 0.1], [0.3, 0.7]]))
    assert (m, v) == pytest.approx((0.8, 0.02))
    np.testing.assert_allclose(selection.weight, [1, np.exp(-0.01 / (2 * 0.02 / 4))], rtol=1e-4)


def test_alignment_moves_labels_toward_the_prior():
    seen = evidence([[0.6, 0.4], [0.9, 0.1]])
    for prior, labels in (((), [1, 0]), (np.array([3, 1]), [0, 0])):
        selector = select.Aligned(select.Confidence(0.55), prior, decay=0.0)
        assert first_update(selector, seen)[0].labels.tolist() == labels
    with pytest.raises(ValueError, match="each of the 2 classes"):
        first_update(select.Aligned(select.Confidence(), (1, 1, 1)), seen)


def test_softmatch_takes_its_labels_unaligned_and_aligns_to_equal_shares():
    seen = evidence([[0.6, 0.4], [0.9, 0.1], [0.5, 0.5], [0.5, 0.5]], [-1, -1, 1, 1])
    selection, _ = first_update(select.AlignedSoftWeight(decay=0.0), seen)
    assert selection.labels.tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(selection.weight, [np.exp(-1), 1, 1, 1], rtol=1e-3)


@pytest.mark.parametrize(
    "selector",
    [select.SelfAdaptive(0.5), select.SoftWeight(0.5), select.Aligned(select.Confidence())],
)
def test_a_batch_of_labeled_rows_changes_no_average(selector):
    seen = evidence([[0.9, 0.1], [0.3, 0.7]], [1, 0])
    selection, state = first_update(selector, seen)
    jax.tree.map(np.testing.assert_array_equal, state, selector.init(KEY, seen))
    assert (selection.labels.tolist(), selection.weight.tolist()) == ([1, 0], [1, 1])


def test_adamatch_aligns_to_the_labeled_rows_and_holds_the_others_to_their_confidence():
    # The means are (0.6, 0.4) and (0.75, 0.25), so the odds of class 0 are halved: 9/11 and 3/7.
    seen = evidence([[0.9, 0.1], [0.3, 0.7], [0.9, 0.1], [0.6, 0.4]], [0, 1, -1, -1])
    selection, state = first_update(select.RelativeConfidence(0.7, decay=0.0), seen)
    np.testing.assert_allclose(np.hstack(state), [0.6, 0.4, 0.75, 0.25, 0.8], rtol=1e-5)
    assert selection.labels.tolist() == [0, 1, 0, 1]  # 4/7 is above 0.7 · 0.8, and not 0.72 · 0.8.
    assert first_update(select.RelativeConfidence(0.72, decay=0.0), seen)[0].labels[3] == -1


@pytest.mark.parametrize(
    "selector",
    [select.SelfAdaptive(0.5), select.AlignedSoftWeight(decay=0.5), select.RelativeConfidence()],
)
def test_a_batch_with_nan_leaves_the_moving_averages_as_they_were(selector):
    seen = evidence([[0.4, 0.6], [0.25, 0.75], [np.nan, 1]], [0, -1, -1])
    _, state = first_update(selector, seen)
    jax.tree.map(np.testing.assert_array_equal, state, selector.init(KEY, seen))


def test_uda_sharpens_the_rows_that_it_keeps_and_no_given_label():
    seen = evidence([[0.4, 0.6], [0.25, 0.75], [0.6, 0.4], [np.nan, 1]], [0, -1, -1, -1])
    selector = select.chain(select.Confidence(0.7), select.Sharpened(0.5))
    selection, _ = first_update(selector, seen)
    np.testing.assert_allclose(selection.target[:2], [[1, 0], [0.1, 0.9]], rtol=1e-5)
    assert selection.weight.tolist() == [1, 1, 0, 0] and np.isfinite(selection.target).all()


def test_dash_s_bound_starts_at_the_warm_up_s_loss_and_falls_to_its_floor():
    # The bounds are log 2 = 0.69, 0.35, 0.17 and 0.1. The sharpened rows have the losses 0.64, 0.31
    # and 0.13, and then the last has 0.11 for its one class, and the one after it 0.05.
    probs = [[0.5, 0.5], [0.6, 0.4], [0.8, 0.2], [0.9, 0.1], [0.95, 0.05]]
    seen, selector = evidence(probs, [0, -1, -1, -1, -1]), select.FallingLoss(100, 0.01, 2.0, 0.1)
    state, kept, targets = selector.init(KEY, seen), [], []
    for _ in range(5):
        selection, state = jax.jit(selector.update)(state, seen)
        kept.append(int(selection.weight[1:].sum()))
        targets.append(selection.target[4, 0])
    assert kept == [0, 4, 3, 2, 1]
    np.testing.assert_allclose(targets[1:], [361 / 362] * 3 + [1], rtol=1e-5)


def test_a_prior_may_be_an_array():
    selector, rows = select.AlignedSoftWeight(prior=np.array([3, 1])), evidence([[0.6, 0.4]])
    assert selector == select.AlignedSoftWeight(prior=(3.0, 1.0))
    assert jax.eval_shape(selector.init, KEY, rows)[1][0].shape == (2,)


def test_a_single_number_for_a_prior_is_refused_by_name():
    selector = hyperparameters.override(select.AlignedSoftWeight(), {"prior": 0.5})
    with pytest.raises(InputError, match="each of the 2 classes"):
        selector.init(KEY, evidence([[0.6, 0.4]]))
