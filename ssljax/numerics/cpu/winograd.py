"""A 3×3 convolution, a 2×2 max pool and a ReLU as one operation, for CPUs.

Each pooling window depends on one 4×4 tile of the input. Winograd's F(2×2, 3×3) (Lavin and Gray
2016) computes the window with 16 multiplications for each pair of channels, where the direct form
needs 36. Both passes walk through the batch in blocks that stay in the cache.
"""

import itertools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ssljax.numerics import blocks

# With fewer input channels, the transforms cost more than they save.
_LEAST_CHANNELS = 8
_G = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)


def conv_pool_relu(x: Array, kernel: Array, bias: Array) -> Array:
    """From float32 `[B, H, W, I]` to `[B, H // 2, W // 2, O]`, with same padding."""
    if x.shape[-1] < _LEAST_CHANNELS:
        # For each corner of the window, the kernel at its place in the tile.
        margins = [((i, 1 - i), (j, 1 - j), (0, 0), (0, 0)) for i in (0, 1) for j in (0, 1)]
        filters = [jnp.pad(kernel, margin).reshape(-1, len(bias)) for margin in margins]
    else:
        transformed = jnp.einsum("ia,jb,abcd->ijcd", _G, _G, kernel)
        filters = list(transformed.reshape(16, *kernel.shape[2:]))
    return _pooled(x, filters, bias)


@jax.custom_vjp
def _pooled(x: Array, filters: list[Array], bias: Array) -> Array:
    def block_forward(block: Array) -> Array:
        corners = [corner + bias for corner in _corners(_tiles(block), filters)]
        return _best(corners).reshape(len(block), x.shape[1] // 2, x.shape[2] // 2, -1)

    return blocks.map_rows(block_forward, x, _block_size(x, bias))


def _forward(x: Array, filters: list[Array], bias: Array) -> tuple[Array, tuple]:
    y = _pooled(x, filters, bias)
    return y, (x, filters, bias, y)


def _backward(saved: tuple, grad: Array) -> tuple[Array, list[Array], Array]:
    x, filters, bias, y = saved

    def block_backward(rows: tuple[Array, ...], counts: Array) -> tuple[Array, tuple]:
        block, y, grad = rows
        bits = lax.bitcast_convert_type(y, jnp.int32).reshape(-1, len(bias))
        grad = _masked(grad.reshape(bits.shape), 3 - bits)
        corners = [_masked(grad, ((bits & 3) ^ corner) - 1) for corner in range(4)]
        # Filler rows must add nothing to the sums: their inputs are zeroed.
        counted = block * counts[:, None, None, None]
        tiles, filter_grads = jax.vjp(_corners, _tiles(counted), filters)[1](corners)
        bias_grad = jnp.repeat(counts, len(grad) // len(counts)) @ grad
        return _overlap_add(tiles, block.shape), (filter_grads, bias_grad)

    x_grad, sums = blocks.scan_rows(block_backward, (x, y, grad), _block_size(x, bias))
    return x_grad, *sums


_pooled.defvjp(_forward, _backward)


def _block_size(x: Array, bias: Array) -> int:
    return blocks.block_size(4 * x.shape[1] * x.shape[2] * len(bias))


def _tiles(x: Array) -> list[Array]:
    """The 16 pixels of every window's tile, each `[B, H // 2, W // 2, I]`."""
    batch, height, width, channels = x.shape
    rows, columns = height // 2, width // 2
    padded = jnp.pad(x, ((0, 0), (1, 1 - height % 2), (1, 1 - width % 2), (0, 0)))
    cells = padded.reshape(batch, rows + 1, 2, columns + 1, 2, channels)
    return [
        cells[:, i // 2 :, i % 2, j // 2 :, j % 2][:, :rows, :columns]
        for i in range(4)
        for j in range(4)
    ]


def _overlap_add(tiles: list[Array], shape: tuple[int, ...]) -> Array:
    """The transpose of `_tiles`, without the zero-filled arrays that differentiation would add."""
    batch, height, width, channels = shape
    # Along an axis, an even pixel is place 1 of its own tile and place 3 of the one before. An odd
    # pixel is place 2 of its own and place 0 of the next.
    places = (((1, 0), (3, 1)), ((2, 0), (0, -1)))

    def pixels(row_parity: int, column_parity: int) -> Array:
        total = jnp.zeros(())
        for (i, down), (j, right) in itertools.product(places[row_parity], places[column_parity]):
            moves = [(down, height % 2 - down, 0), (right, width % 2 - right, 0)]
            total += lax.pad(tiles[4 * i + j], 0.0, [(0, 0, 0), *moves, (0, 0, 0)])
        return total

    # Joining along the last axis is a block copy. Along any other, XLA goes value by value.
    lines = [jnp.concatenate([pixels(a, 0), pixels(a, 1)], axis=-1) for a in (0, 1)]
    rows, columns = lines[0].shape[1:3]
    image = jnp.concatenate([line.reshape(batch, rows, -1) for line in lines], axis=-1)
    return image.reshape(batch, 2 * rows, 2 * columns, channels)[:, :height, :width]


def _corners(tiles: list[Array], filters: list[Array]) -> list[Array]:
    """The convolution at the four corners of every window, each `[windows, O]`."""
    if len(filters) == 4:
        pixels = jnp.concatenate([jnp.moveaxis(tile, 3, 0) for tile in tiles])
        return [pixels.reshape(len(pixels), -1).T @ matrix for matrix in filters]
    inputs = _both_axes(lambda d: [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]], tiles)
    products = [v.reshape(-1, len(u)) @ u for v, u in zip(inputs, filters, strict=True)]
    return _both_axes(lambda m: [m[0] + m[1] + m[2], m[1] - m[2] - m[3]], products)


def _both_axes(transform: Callable[[list[Array]], list[Array]], grid: list[Array]) -> list[Array]:
    """Applies a transform of four values along the rows of a 4×4 grid, then along its columns."""
    rows = [transform(grid[start : start + 4]) for start in range(0, 16, 4)]
    columns = [transform(list(column)) for column in zip(*rows, strict=True)]
    return [value for row in zip(*columns, strict=True) for value in row]


def _best(corners: list[Array]) -> Array:
    """The ReLU of the largest corner, with that corner's number in its two lowest bits.

    This changes it by less than 4e-7 of its value, and saves a pass to find the corner again.
    Positive floats are in the same order as their bits.
    """
    best = jnp.zeros((), jnp.int32)
    for number, corner in enumerate(corners):
        best = jnp.maximum(best, lax.bitcast_convert_type(corner, jnp.int32) & ~3 | number)
    return lax.bitcast_convert_type(best, jnp.float32)


def _masked(x: Array, test: Array) -> Array:
    """`where(test < 0, x, 0)` in bit operations. XLA compiles `where` to mispredicted branches."""
    bits = lax.bitcast_convert_type(x, jnp.int32) & (test >> 31)
    return lax.bitcast_convert_type(bits, jnp.float32)
