import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from ssljax import augment
from ssljax.augment import geometry

KEYS = jax.random.split(jax.random.key(0), 400)


def views(transform, x):
    return np.array(jax.jit(jax.vmap(transform, (0, None)))(KEYS, x))


@pytest.mark.parametrize(
    "transform", [augment.ShiftAndNoise(), augment.Handwriting(), augment.Photo()]
)
def test_a_view_depends_on_its_key_alone(transform):
    x = jax.random.uniform(KEYS[0], (12, 10, 3))
    batch = views(transform, x)
    np.testing.assert_allclose(batch[5], jax.jit(transform)(KEYS[5], x), atol=1e-5)
    assert np.abs(batch[5] - batch[6]).max() > 0.1


def test_shifts_cover_two_pixels_each_way_and_keep_the_channel():
    dot = jnp.zeros((9, 9, 3)).at[4, 4, 1].set(1)
    places = {tuple(p[1:]) for p in np.argwhere(views(augment.ShiftAndNoise(noise=0.0), dot))}
    assert places == {(row, column, 1) for row in range(2, 7) for column in range(2, 7)}


@pytest.mark.parametrize("shape", [(9, 7, 2), (1, 2, 1)])
def test_a_shift_fills_in_zeros_and_wraps_nothing_around(shape):
    x = np.random.default_rng(0).uniform(1, 2, shape).astype("f")
    padded = np.pad(x, ((2, 2), (2, 2), (0, 0)))
    crops = {padded[i:, j:][: shape[0], : shape[1]].tobytes() for i in range(5) for j in range(5)}
    assert {view.tobytes() for view in views(augment.ShiftAndNoise(noise=0.0), x)} == crops


def test_resampling_is_scipy_s_bilinear_interpolation():
    rng = np.random.default_rng(0)
    image, points = rng.random((12, 10), "f"), rng.uniform(-3, 14, (2, 120)).astype("f")
    expected = ndimage.map_coordinates(image, points, order=1, mode="nearest").reshape(12, 10)
    np.testing.assert_allclose(geometry.resample(image, *points), expected, atol=1e-5)


def test_the_paper_s_noise_has_deviation_015():
    assert views(augment.ShiftAndNoise(), jnp.zeros((9, 9, 1))).std() == pytest.approx(0.15, 0.02)


def test_handwriting_of_strength_zero_changes_nothing():
    x = jax.random.uniform(KEYS[0], (12, 10, 1))
    np.testing.assert_allclose(augment.Handwriting(0.0, thickness=0.0)(KEYS[0], x), x, atol=1e-6)


def test_photos_are_mirrored_and_handwriting_is_not():
    left = jnp.zeros((28, 28, 1)).at[8:20, 4:9].set(1)

    def mirrored(transform):
        batch = views(transform, left)
        return np.mean(batch[:, :, 14:].sum((1, 2, 3)) > batch[:, :, :14].sum((1, 2, 3)))

    assert mirrored(augment.Handwriting()) == 0
    assert 0.4 < mirrored(augment.Photo()) < 0.6


def test_feature_noise_masks_its_share():
    batch = views(augment.FeatureNoise(noise=0.0, masking=0.25), jnp.ones(50))
    assert np.mean(batch == 0) == pytest.approx(0.25, abs=0.02)
