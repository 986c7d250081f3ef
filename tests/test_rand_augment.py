import jax
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from ssljax import augment
from ssljax.augment import colors

KEYS = jax.random.split(jax.random.key(0), 2000)
PIXELS = (np.random.default_rng(0).beta(2, 4, (64, 64, 3)) * [255, 200, 150]).astype(np.uint8)


def views(transform, x):
    return np.array(jax.jit(jax.vmap(lambda a, k: a(k, x), (None, 0)))(transform, KEYS))


@pytest.mark.parametrize(
    ("ours", "pillow"),
    [
        (colors.autocontrast, ImageOps.autocontrast),
        (lambda x: colors.brightness(x, 0.3), lambda i: ImageEnhance.Brightness(i).enhance(0.3)),
        (lambda x: colors.contrast(x, 0.3), lambda i: ImageEnhance.Contrast(i).enhance(0.3)),
        (lambda x: colors.saturation(x, 0.3), lambda i: ImageEnhance.Color(i).enhance(0.3)),
        (lambda x: colors.sharpness(x, 0.3), lambda i: ImageEnhance.Sharpness(i).enhance(0.3)),
        (lambda x: colors.solarize(x, 99.5 / 255), lambda i: ImageOps.solarize(i, 100)),
        (lambda x: colors.posterize(x, 4), lambda i: ImageOps.posterize(i, 4)),
        (colors.equalize, ImageOps.equalize),
    ],
)
def test_each_change_of_color_is_pillow_s(ours, pillow):
    difference = 255 * jax.jit(ours)(PIXELS / 255) - np.array(pillow(Image.fromarray(PIXELS)))
    # Pillow rounds to whole levels, and leaves the outermost pixels unsmoothed.
    assert abs(difference[1:-1, 1:-1]).max() < 2


@pytest.mark.parametrize("change", [colors.autocontrast, colors.equalize])
def test_a_plain_image_keeps_its_level(change):
    np.testing.assert_allclose(jax.jit(change)(np.full((4, 4, 1), 0.4)), 0.4)


def test_the_weak_views_are_the_crops_of_the_reflected_image_and_their_mirror_images():
    x = np.random.default_rng(0).random((8, 17, 2), "f")
    padded = np.pad(x, ((1, 1), (2, 2), (0, 0)), mode="reflect")
    crops = [padded[i : i + 8, j : j + 17] for i in range(3) for j in range(5)]
    expected = {view.tobytes() for crop in crops for view in (crop, crop[:, ::-1])}
    assert {view.tobytes() for view in views(augment.FlipAndShift(), x)} == expected


def test_without_changes_and_a_cutout_the_strong_view_is_the_weak_one():
    x, strong = (PIXELS[:8, :9] / 255).astype("f"), augment.RandAugment(changes=0.0, cutout=0.0)
    np.testing.assert_array_equal(views(strong, x), views(strong.scaled(0.0), x))


def test_the_cutout_is_a_gray_square_of_up_to_half_the_side():
    gray = views(augment.RandAugment(changes=0.0), np.ones((16, 16, 3), "f"))[..., 0] == 0.5
    heights, widths = gray.any(axis=2).sum(axis=1), gray.any(axis=1).sum(axis=1)
    np.testing.assert_array_equal(gray.sum(axis=(1, 2)), heights * widths)
    assert set(heights) == set(widths) == set(range(9))


@pytest.mark.parametrize("changes", [1.0, 3.0])
def test_each_change_is_one_of_fourteen(changes):
    # Of all the changes, only solarizing turns a bright plain image's red below its green.
    x = np.ones((8, 8, 3), "f") * np.array([1.0, 0.5, 0], "f")
    middle = views(augment.RandAugment(changes, cutout=0.0), x)[:, 4, 4]
    solarized = np.mean(middle[:, 0] < middle[:, 1])
    assert solarized == pytest.approx(1 - (13 / 14) ** changes, rel=0.2)


@pytest.mark.parametrize("fill", ["black", "reflected"])
def test_only_a_black_fill_leaves_holes_in_a_plain_image(fill):
    strong = augment.RandAugment(cutout=0.0, fill=fill)
    spread = np.ptp(views(strong, np.full((8, 8, 1), 0.7, "f")), axis=(1, 2, 3))
    assert np.any(spread > 0.5) == (fill == "black")
