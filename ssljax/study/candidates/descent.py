"""L-BFGS in the arrays' own precision.

SciPy's works in float64, and with hundreds of classes its bookkeeping takes longer than the loss.
"""

import collections
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_MEMORY = 6
_HALVINGS = 20


def minimize(
    loss: Callable[[NDArray], tuple[float, NDArray]], x: NDArray, steps: int, tolerance: float
) -> NDArray:
    """Descends a convex `loss` from `x`, until no entry of its gradient is above `tolerance`."""
    value, gradient = loss(x)
    history: collections.deque[tuple[NDArray, NDArray, float]] = collections.deque(maxlen=_MEMORY)
    for _ in range(steps):
        if abs(gradient).max() <= tolerance:
            break
        step = -_direction(gradient, history)
        for _ in range(_HALVINGS):
            next_value, next_gradient = loss(x + step)
            if next_value < value + 1e-4 * np.vdot(gradient, step):
                break
            step /= 2
        else:  # Rounding hides any further gain.
            break
        change = next_gradient - gradient
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
        x, value, gradient = x + step, next_value, next_gradient
    return x


def _direction(gradient: NDArray, history: collections.deque) -> NDArray:
    """The two-loop recursion (Nocedal 1980): the estimated inverse Hessian times the gradient."""
    if not history:
        return gradient / np.linalg.norm(gradient)
    direction, parts = gradient.copy(), []
    for step, change, curvature in reversed(history):
        parts.append(np.vdot(step, direction) / curvature)
        direction -= parts[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / np.vdot(change, change)
    for (step, change, curvature), part in zip(history, reversed(parts), strict=True):
        direction += (part - np.vdot(change, direction) / curvature) * step
    return direction
