import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import select

KEY = jax.random.key(0)


def evidence_of(labels, margins, features=None):
    """Two classes: a positive margin favors class 1."""
    logits = jnp.stack([jnp.zeros(len(margins)), jnp.array(margins, float)], axis=1)
    return select.Evidence(jnp.array(labels), logits, features)


def chosen(selector, evidence):
    selection, _ = jax.jit(selector.update)(selector.init(KEY, evidence), evidence)
    return selection.labels.tolist()


@pytest.fixture
def two_groups():
    """The first group holds a 0 and the second a 1. The classifier is wrong about row 2."""
    features = jnp.array([[0.0], [0.1], [0.2], [0.9], [50.0], [50.1], [50.2], [50.3]])
    return evidence_of([0, -1, -1, -1, 1, -1, -1, -1], [-1, -1, 1, -1, 1, 1, 1, 1], features)


@pytest.mark.parametrize(
    "selector", [select.Confidence(), select.Percentile(), select.TopK(0), select.Agree()]
)
def test_a_given_label_that_the_classifier_rejects_passes_with_weight_one(selector):
    selection, _ = selector.update((), evidence_of([0, -1], [9, 1]))
    assert selection.target[0].tolist() == [1, 0]
    assert selection.weight[0] == 1


@pytest.mark.parametrize("ignored", [-100, 2, 255])
@pytest.mark.parametrize("selector", [select.TopK(1), select.SoftWeight(), select.Curriculum(0.5)])
def test_only_minus_one_is_unlabeled_and_other_strange_labels_get_no_weight(selector, ignored):
    assert chosen(selector, evidence_of([ignored, -1, 0], [9, 5, 9])) == [-1, 1, 0]


def test_an_ignored_row_does_not_move_an_average():
    selector, evidence = select.SelfAdaptive(decay=0.0), evidence_of([-100, -1], [9, 0])
    assert selector.update(selector.init(KEY, evidence), evidence)[1][0] == 0.5


def test_confidence_labels_the_row_itself():
    assert chosen(select.Confidence(0.9), evidence_of([1, -1, -1, -1], [0, 1, -5, 5])) == [
        1,
        -1,
        0,
        1,
    ]


def test_percentile_ranks_margins_that_a_softmax_would_saturate():
    evidence = evidence_of([1, -1, -1, -1, -1], [99, 30, 60, 40, 50])
    assert chosen(select.Percentile(75), evidence) == [1, -1, 1, -1, -1]
    assert chosen(select.Percentile(80, rank_labeled=True), evidence) == [1, -1, -1, -1, -1]


def test_per_class_percentiles_do_not_starve_a_hard_class():
    evidence = evidence_of([-1] * 4, [8, 9, -1, -2])
    assert chosen(select.Percentile(50), evidence) == [1, 1, -1, -1]
    assert chosen(select.Percentile(50, per_class=True), evidence) == [-1, 1, -1, 0]


def test_top_k_does_not_count_labeled_rows():
    assert chosen(select.TopK(1), evidence_of([1, -1, -1], [9, 2, -3])) == [1, -1, 0]


def test_rows_with_nan_logits_are_not_proposed():
    assert chosen(select.TopK(2), evidence_of([-1, -1], [np.nan, 1])) == [-1, 1]


def test_gmm_gives_the_cluster_s_label_and_agreement_narrows_it(two_groups):
    gmm = select.GMM(num_clusters=2)
    assert chosen(gmm, two_groups) == [0, 0, 0, 0, 1, 1, 1, 1]
    assert chosen(select.chain(gmm, select.Agree()), two_groups) == [0, 0, -1, 0, 1, 1, 1, 1]
    assert chosen(select.chain(gmm, select.Agree(False)), two_groups) == [0, 0, 0, 0, 1, 1, 1, 1]
    assert chosen(select.chain(select.Agree(), gmm), two_groups) == [0, 0, -1, 0, 1, 1, 1, 1]


def test_a_density_percentile_drops_the_edge_of_each_cluster(two_groups):
    labels = chosen(select.GMM(num_clusters=2, density_percentile=25), two_groups)
    assert labels[:4] == [0, 0, 0, -1]


def test_refitting_follows_features_that_move(two_groups):
    gmm = select.GMM(num_clusters=2, refit_iter=2)
    moved = select.Evidence(two_groups.labels, two_groups.logits, two_groups.features + 1)
    _, state = gmm.update(gmm.init(KEY, two_groups), moved)
    np.testing.assert_allclose(np.sort(state.means[:, 0]), [1.3, 51.15], rtol=1e-5)


def test_selectors_can_be_vmapped_over_their_thresholds():
    evidence = evidence_of([-1] * 3, [0.5, 2, 5])
    sweep = jax.vmap(lambda selector: selector.update((), evidence)[0].mask.sum())
    assert sweep(select.Confidence(jnp.array([0.6, 0.8, 0.99]))).tolist() == [3, 2, 1]


def test_wrong_evidence_is_named():
    with pytest.raises(ValueError, match="needs features"):
        select.GMM().init(KEY, evidence_of([0], [1]))
    with pytest.raises(ValueError, match="uint8"):
        chosen(select.Confidence(), evidence_of(np.array([255], np.uint8), [1]))


def test_importing_select_loads_no_other_framework():
    program = "import sys, ssljax.select; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "jax" in loaded
    assert not {"flax", "optax", "sklearn", "tensorflow_datasets", "orbax"} & set(loaded)
