"""The weak and the strong augmentation of FixMatch, for photographs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from ssljax.augment import colors
from ssljax.augment.augment import AMOUNTS, FIELD, NOISE, Augment
from ssljax.numerics import noise
from ssljax.types import pytree, static, traced

NUM_CHANGES = 14
_NUM_MOVES = 5  # A rotation, two shears and two translations.
_LEAST_FACTOR = 0.05

# Each takes an image, a uniform value and a factor. One more of the changes does nothing.
_COLOR_CHANGES: tuple[Callable[[Array, Array, Array], Array], ...] = (
    lambda x, u, factor: colors.equalize(x),
    lambda x, u, factor: colors.autocontrast(x),
    lambda x, u, factor: colors.saturation(x, factor),
    lambda x, u, factor: colors.contrast(x, factor),
    lambda x, u, factor: colors.sharpness(x, factor),
    lambda x, u, factor: colors.solarize(x, u),
    lambda x, u, factor: colors.posterize(x, jnp.floor(4 + 4 * u)),
    lambda x, u, factor: colors.brightness(x, factor),
)


@pytree
class FlipAndShift:
    """Mirrors half of the images, and shifts by up to an eighth of each side, reflecting edges.

    Example:
        >>> view = FlipAndShift()(jax.random.key(0), image)
    """

    def __call__(self, key: Array, x: Array) -> Array:
        return _flip_and_shift(key, x, *jnp.indices(x.shape[:2]))

    def scaled(self, factor: float) -> Self:
        return self


@pytree
class RandAugment:
    """`FlipAndShift`, random changes of shape and color (Cubuk et al. 2020), and a gray cutout.

    The 14 changes and the ranges of their random amounts are FixMatch's (Sohn et al. 2020). They
    are applied in a fixed order, so that a batch needs each of them once, and a change that is
    drawn twice acts once.

    Args:
        changes: How many are drawn for each image. A fraction is met on average.
        cutout: The largest side of the cutout, as a share of the image's.
        largest_factor: Saturation, contrast, sharpness and brightness are multiplied by a factor
            from 0.05 to this. FixMatch only lowers them.
        fill: What fills the corners that a change of shape leaves empty: `black` or `reflected`.

    Example:
        >>> view = RandAugment(changes=2)(jax.random.key(0), image)
    """

    changes: float = traced(3.0, high=NUM_CHANGES)
    cutout: float = traced(0.5, high=1)
    largest_factor: float = traced(0.95, low=_LEAST_FACTOR, high=4)
    fill: str = static("black", among=("black", "reflected"))

    def __call__(self, key: Array, x: Array) -> Array:
        u = noise.uniform(key, (NUM_CHANGES + 4,), NOISE)
        picks = noise.bits(key, (NUM_CHANGES,), FIELD) % NUM_CHANGES
        numbers = np.arange(NUM_CHANGES)
        # Only the first `changes` picks count. The random `u[-4]` rounds a fraction up or down.
        chosen = jnp.any((picks == numbers[:, None]) & (numbers + u[-4] < self.changes), axis=1)

        moves = chosen[:_NUM_MOVES] * (2 * u[:_NUM_MOVES] - 1)
        rows, columns = _source_pixels(x.shape, moves)
        within_rows, within_columns = _reflect(rows, x.shape[0]), _reflect(columns, x.shape[1])
        x = _flip_and_shift(key, x, within_rows, within_columns)
        if self.fill == "black":
            x = jnp.where(((rows == within_rows) & (columns == within_columns))[..., None], x, 0)

        factors = _LEAST_FACTOR + (self.largest_factor - _LEAST_FACTOR) * u
        for number, change in enumerate(_COLOR_CHANGES, start=_NUM_MOVES):
            x = jnp.where(chosen[number], change(x, u[number], factors[number]), x)
        return _cut_out(x, side=self.cutout * u[-3], center=u[-2:])

    def scaled(self, factor: float) -> Augment:
        if factor == 0:  # A weak view then costs none of the changes.
            return FlipAndShift()
        return replace(self, changes=factor * self.changes, cutout=factor * self.cutout)


def _cut_out(x: Array, side: Array, center: Array) -> Array:
    """Paints a square gray. Its `side` and `center` are shares of the image's sides."""
    rows, columns = (
        abs((np.arange(length) + 0.5) / length - center[axis]) < side / 2
        for axis, length in enumerate(x.shape[:2])
    )
    return jnp.where((rows[:, None] & columns)[..., None], 0.5, x)


def _source_pixels(shape: tuple[int, ...], amounts: Array) -> tuple[Array, Array]:
    """The row and the column that each pixel comes from, both `[H, W]`.

    Args:
        shape: The image's.
        amounts: From -1 to 1, for the rotation, the two shears and the two translations.
    """
    height, width = shape[:2]
    middle_row, middle_column = (height - 1) / 2, (width - 1) / 2
    rows, columns = jnp.arange(height)[:, None] - middle_row, jnp.arange(width) - middle_column
    cos, sin = jnp.cos(np.pi / 6 * amounts[0]), jnp.sin(np.pi / 6 * amounts[0])
    shear_down, shear_right, down, right = 0.3 * amounts[1:]
    source_rows = cos * rows + (shear_down - sin) * columns + down * height + middle_row
    source_columns = (shear_right + sin) * rows + cos * columns + right * width + middle_column
    return jnp.round(source_rows).astype(int), jnp.round(source_columns).astype(int)


def _flip_and_shift(key: Array, x: Array, rows: Array, columns: Array) -> Array:
    """The pixels at `rows` and `columns` of the image as `FlipAndShift` leaves it."""
    height, width, channels = x.shape
    flip, down, right = noise.uniform(key, (3,), AMOUNTS)

    def shifted(index: Array, u: Array, side: int) -> Array:
        limit = side // 8
        return _reflect(index + (u * (2 * limit + 1)).astype(int) - limit, side)

    columns = jnp.where(flip < 0.5, width - 1 - columns, columns)
    pixels = shifted(rows, down, height) * width + shifted(columns, right, width)
    return jnp.take(x.reshape(-1, channels), pixels, axis=0, mode="clip")


def _reflect(index: Array, side: int) -> Array:
    return jnp.maximum(side - 1 - abs(side - 1 - abs(index)), 0)
