"""A threshold that bounds the error among the selected rows, found from held-out labels.

It is Learn then Test (Angelopoulos et al. 2021). A binomial test bounds the error of the
population, and a hypergeometric test bounds that of the rows at hand, which may be few.
"""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.rows import on_rows
from ssljax.select.scores import margin
from ssljax.select.selector import narrow, proposal
from ssljax.types import UNLABELED, InputError, Selection, pytree, traced

_GRID = 100
_MOST_STARTS = 4


def labels_needed(max_error: float, confidence: float = 0.95) -> int:
    """The fewest held-out labels that can show the bound, if the model gets all of them right.

    Args:
        max_error: The largest share of wrong rows to allow.
        confidence: The probability with which the bound must hold.

    Returns:
        A number of labels. It takes more if there are only a few rows to judge.

    Example:
        >>> labels_needed(0.05)
        59
    """
    if not (0 < max_error < 1 and 0 < confidence < 1):
        raise InputError(
            f"max_error and confidence must lie between 0 and 1, not at {max_error} and "
            f"{confidence}. Write 5% as 0.05."
        )
    return math.ceil(math.log(1 - confidence) / math.log(1 - max_error))


def trust_threshold(
    scores: ArrayLike,
    held_out: ArrayLike,
    wrong: ArrayLike,
    max_error: ArrayLike = 0.05,
    confidence: ArrayLike = 0.95,
    weights: ArrayLike = 1.0,
) -> Array:
    """A bound such that, with `confidence`, at most `max_error` of the rows above it are wrong.

    This is said of the rows that are not held out, and also of the population that they come from.
    The held-out rows must be a random sample that the model did not learn from.

    The candidates are the percentiles of the other rows' scores. From each of up to four starts,
    which share the risk, the bound is lowered for as long as the binomial test passes. The result
    is the lowest of those bounds at which the hypergeometric test passes too.

    Args:
        scores: Higher for surer rows, `[N]`.
        held_out: The rows whose class is known, `bool[N]`.
        wrong: Those of them that the model gets wrong, `bool[N]`.
        max_error: The largest share of wrong rows to allow.
        confidence: The probability with which the bound must hold.
        weights: How much of an independent row each row is, `[N]`. Give 1/3 to each of three
            copies, and 0 to a row that is to be left out.

    Returns:
        The exclusive bound, which is infinite if no row can be trusted.

    Example:
        >>> bound = trust_threshold(scores, held_out=truth >= 0, wrong=predicted != truth)
        >>> trusted = scores > bound
    """
    scores, wrong = jnp.asarray(scores, jnp.float32), jnp.asarray(wrong)
    known, unknown = jnp.where(held_out, weights, 0.0), jnp.where(held_out, 0.0, weights)
    ranked = jnp.where(unknown.any(), unknown, known) > 0
    levels = jnp.linspace(1, 0, _GRID + 1)[1:]
    bounds = jnp.nanquantile(jnp.where(ranked, scores, jnp.nan), levels, method="lower")
    # A little below each percentile, so that rows which tie for the top score are tested too.
    bounds = (bounds - 1e-4 * abs(bounds)).at[-1].set(-jnp.inf)

    def test(bound: Array) -> tuple[Array, Array, Array]:
        above = scores > bound
        errors, right = jnp.sum(known * (above & wrong)), jnp.sum(known * (above & ~wrong))
        return (
            errors + right,
            _binomial(errors, right, max_error),
            _hypergeometric(errors, right, jnp.sum(unknown * above), max_error),
        )

    labels, of_population, of_these_rows = lax.map(test, bounds)
    # The starts depend on the number of labels alone: each takes twice as many as the one before.
    risk, doublings, total = 1 - confidence, jnp.arange(_MOST_STARTS), labels[-1]
    needed = jnp.log(risk / (doublings + 1)) / jnp.log(1 - max_error)
    count = jnp.maximum(jnp.sum(needed * 2**doublings < total), 1)
    starts = jnp.minimum(jnp.maximum(needed[count - 1], 0.1 * total) * 2**doublings, total)

    begun = (labels >= starts[:, None]) & (doublings < count)[:, None]
    failed = begun & ~(of_population <= risk / count)
    passed = jnp.any(begun & (jnp.cumsum(failed, axis=1) == 0), axis=0)
    return jnp.where(passed & (of_these_rows <= risk / count), bounds, jnp.inf).min()


def _binomial(errors: Array, right: Array, max_error: ArrayLike) -> Array:
    """The chance of so few held-out errors, if the population's error were `max_error`."""
    at_most = jax.scipy.special.betainc(jnp.maximum(right, 1.0), errors + 1.0, 1 - max_error)
    return jnp.where(right >= 1, at_most, 1)


def _hypergeometric(errors: Array, right: Array, rows: Array, max_error: ArrayLike) -> Array:
    """The chance of so few held-out errors, if more than `max_error` of `rows` others were wrong.

    That tail is the chance that one beta variable exceeds another. In this form the counts need
    not be whole, and the cost does not grow with them.
    """
    too_many = jnp.floor(max_error * rows + 1e-4) + 1
    ours, our_mass = _beta_log_odds(errors + 1, jnp.maximum(right, 1))
    theirs, their_mass = _beta_log_odds(too_many, jnp.maximum(rows - too_many, 0) + 1)
    below = jnp.interp(ours, theirs, jnp.cumsum(their_mass) - their_mass / 2)
    return jnp.where(rows > 0, jnp.sum(our_mass * below), 0)


def _beta_log_odds(a: Array, b: Array) -> tuple[Array, Array]:
    """A grid over the log odds of a Beta(a, b) variable, and the probability of each point."""
    grid = jnp.log(a / b) + jnp.sqrt(1 / a + 1 / b) * jnp.linspace(-9, 9, 241)
    return grid, jax.nn.softmax(a * grid - (a + b) * jax.nn.softplus(grid))


@on_rows
@pytree
class Trusted:
    """Keeps the rows whose logit margin is above `trust_threshold`.

    `init` finds the threshold from `evidence.held_out`, and it is the state. It holds for the model
    that gave `init` its logits.

    Args:
        max_error: The largest share of wrong rows to allow.
        confidence: The probability with which the bound must hold.

    Example:
        >>> evidence = Evidence(labels, logits, held_out=validation_labels)
        >>> selection, _ = Trusted().update(Trusted().init(key, evidence), evidence)
    """

    max_error: float = traced(0.05, high=1)
    confidence: float = traced(0.95, high=1)

    def init(self, key: Array, evidence: Evidence) -> Array:
        if evidence.held_out is None:
            raise InputError(
                "Trusted needs Evidence(held_out=...): labels that the model never saw."
            )
        blind = replace(evidence, labels=jnp.full_like(evidence.labels, UNLABELED))
        guess, answers = proposal(blind, None), replace(evidence, labels=evidence.held_out)
        rows = {
            "scores": margin(blind, guess),
            "held_out": answers.labeled,
            "wrong": guess.labels != answers.labels,
            "weights": answers.labeled | (answers.unlabeled & evidence.unlabeled),
        }
        rows = shards.gather(rows, evidence.axis_name)
        return trust_threshold(**rows, max_error=self.max_error, confidence=self.confidence)

    def update(
        self, state: Array, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, Array]:
        selection = proposal(evidence, selection)
        keep = margin(evidence, selection) > jnp.maximum(state, 0)
        return narrow(evidence, selection, keep), state
