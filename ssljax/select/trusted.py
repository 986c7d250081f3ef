"""A threshold that bounds the error among the selected rows, found from held-out labels.

It is Learn then Test (Angelopoulos et al. 2021) with exact binomial tests.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.select.scores import margin
from ssljax.select.selector import Evidence, narrow, proposal
from ssljax.types import InputError, Selection, pytree, traced

_GRID = 100
_MOST_STARTS = 4
_ROOM = 1.3  # The rows above a threshold vary in number, and too few cannot pass.


def labels_needed(max_error: float, confidence: float = 0.95) -> int:
    """The fewest held-out labels that can show the bound, if the model gets all of them right."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - max_error))


def trust_threshold(
    scores: ArrayLike,
    held_out: ArrayLike,
    wrong: ArrayLike,
    max_error: ArrayLike = 0.05,
    confidence: ArrayLike = 0.95,
) -> Array:
    """A bound such that, with `confidence`, at most `max_error` of the rows above it are wrong.

    The held-out rows must be a random sample that the model did not learn from. The candidates are
    the percentiles of the other rows' scores. From each of up to four starts, which share the
    risk, it lowers the bound for as long as the test passes. That is valid across the search.

    Args:
        scores: Higher for surer rows, `[N]`.
        held_out: The rows whose class is known, `bool[N]`.
        wrong: Those of them that the model gets wrong, `bool[N]`.
        max_error, confidence: Both between 0 and 1.

    Returns:
        The exclusive bound, which is infinite if no row can be trusted.
    """
    scores, held_out, wrong = jnp.asarray(scores, jnp.float32), *map(jnp.asarray, (held_out, wrong))
    pool = jnp.where(held_out & ~held_out.all(), jnp.nan, scores)
    bounds = jnp.nanquantile(pool, jnp.linspace(1, 0, _GRID + 1)[1:], method="lower")
    bounds = bounds.at[-1].set(-jnp.inf)

    def p_value(bound: Array) -> Array:
        above = held_out & (scores > bound)
        errors, right = jnp.sum(above & wrong), jnp.sum(above & ~wrong)
        at_most = jax.scipy.special.betainc(jnp.maximum(right, 1.0), errors + 1.0, 1 - max_error)
        return jnp.where(right > 0, at_most, 1)

    # The starts depend on the number of labels alone: each takes twice the rows of the one before.
    risk, doublings = 1 - confidence, jnp.arange(_MOST_STARTS)
    shares = _ROOM * jnp.log(risk / (doublings + 1)) / jnp.log(1 - max_error) / held_out.sum()
    count = jnp.maximum(jnp.sum(shares * 2**doublings < 1), 1)
    first = jnp.maximum(shares[count - 1], 0.1)
    starts = jnp.minimum(jnp.ceil(_GRID * first * 2**doublings), _GRID) - 1

    begun = (jnp.arange(_GRID) >= starts[:, None]) & (doublings < count)[:, None]
    failed = begun & ~(lax.map(p_value, bounds) <= risk / count)
    passed = begun & (jnp.cumsum(failed, axis=1) == 0)
    return jnp.where(passed.any(axis=0), bounds, jnp.inf).min()


@pytree
class Trusted:
    """Keeps the rows whose logit margin is above `trust_threshold`.

    `init` finds that from `evidence.held_out`, and it is the state. It holds for the model that
    gave `init` its logits.
    """

    max_error: float = traced(0.05, high=1)
    confidence: float = traced(0.95, high=1)

    def init(self, key: Array, evidence: Evidence) -> Array:
        if evidence.held_out is None:
            raise InputError(
                "Trusted needs Evidence(held_out=...): labels that the model never saw."
            )
        blind = Evidence(jnp.full_like(evidence.labels, -1), evidence.logits)
        guess, known = proposal(blind, None), evidence.held_out >= 0
        wrong = guess.labels != evidence.held_out
        return trust_threshold(margin(blind, guess), known, wrong, self.max_error, self.confidence)

    def update(
        self, state: Array, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, Array]:
        selection = proposal(evidence, selection)
        return narrow(
            evidence, selection, margin(evidence, selection) > jnp.maximum(state, 0)
        ), state
