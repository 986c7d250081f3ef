"""A convolution whose gradients stay fast on a CPU inside `lax.scan` and `while_loop`.

XLA has a fast CPU kernel only for NHWC inputs and HWIO kernels. It rewrites the convolutions of
automatic differentiation into that layout, but not inside loops, where they then run many times
slower. Here both gradients are written in that layout to begin with.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

_convolve = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def native_conv(x: Array, kernel: Array, stride: int) -> Array:
    """Convolves `[B, H, W, I]` with an odd `[k, k, I, O]` kernel, padded by `k // 2` all round."""
    half = len(kernel) // 2
    return _convolve(x, kernel, (stride, stride), [(half, half)] * 2)


def conv(x: Array, kernel: Array, stride: int) -> Array:
    """`native_conv`, in the form that is fastest on a CPU."""
    return (_patch_product if x.shape[-1] == 1 else _conv)(x, kernel, stride)


def _patch_product(x: Array, kernel: Array, stride: int) -> Array:
    """For one input channel, where XLA's kernel has nothing to vectorize and is half as fast."""
    size, half = len(kernel), len(kernel) // 2
    batch, height, width, _ = x.shape
    padded = jnp.pad(x[..., 0], ((0, 0), (half, half), (half, half)))
    taps = jnp.stack(
        [
            lax.slice(padded, (0, i, j), (batch, i + height, j + width), (1, stride, stride))
            for i in range(size)
            for j in range(size)
        ]
    )
    product = taps.reshape(size**2, -1).T @ kernel.reshape(size**2, -1)
    return product.reshape(*taps.shape[1:], -1)


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _conv(x: Array, kernel: Array, stride: int) -> Array:
    return native_conv(x, kernel, stride)


def _forward(x: Array, kernel: Array, stride: int) -> tuple[Array, tuple[Array, Array]]:
    return native_conv(x, kernel, stride), (x, kernel)


def _backward(stride: int, saved: tuple[Array, Array], grad: Array) -> tuple[Array, Array]:
    x, kernel = saved
    return _input_grad(x, kernel, stride, grad), _kernel_grad(x, kernel, stride, grad)


_conv.defvjp(_forward, _backward)


def _input_grad(x: Array, kernel: Array, stride: int, grad: Array) -> Array:
    """A transposed convolution that computes each `stride × stride` cell of pixels as channels.

    The usual form spreads `grad` out with zeros, and then spends most of its time on them.
    """
    size, _, inputs, outputs = kernel.shape
    batch, rows, columns, _ = grad.shape
    front = -(size // 2) % stride
    taps = -(-(front + size) // stride)
    margin = (front, taps * stride - front - size)
    cells = jnp.pad(kernel, (margin, margin, (0, 0), (0, 0)))
    cells = cells.reshape(taps, stride, taps, stride, inputs, outputs)[::-1, :, ::-1]
    cells = cells.transpose(0, 2, 5, 1, 3, 4).reshape(taps, taps, outputs, -1)
    after = (size // 2 + front) // stride
    y = _convolve(grad, lax.optimization_barrier(cells), (1, 1), [(taps - 1 - after, after)] * 2)
    y = y.reshape(batch, rows, columns, stride, stride, inputs).swapaxes(2, 3)
    return y.reshape(batch, rows * stride, columns * stride, inputs)[:, : x.shape[1], : x.shape[2]]


def _kernel_grad(x: Array, kernel: Array, stride: int, grad: Array) -> Array:
    """Convolves the input with `grad`, with the batch as the channels to sum over."""
    size, half = len(kernel), len(kernel) // 2
    padding = [(half, (grad.shape[d] - 1) * stride + size - x.shape[d] - half) for d in (1, 2)]
    # The barriers keep XLA from folding the transposes back into the convolution.
    images, window = lax.optimization_barrier((x.swapaxes(0, 3), grad.transpose(1, 2, 0, 3)))
    y = _convolve(images, window, (1, 1), padding, rhs_dilation=(stride, stride))
    return lax.optimization_barrier(y).transpose(1, 2, 0, 3)
