"""The paper's selection by a second model: dominated clusters of a Gaussian mixture."""

import jax.numpy as jnp
from jax import Array, lax

from ssljax import mixture
from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.masks import dominated_clusters, percentile_mask
from ssljax.select.rows import all_rows, on_rows
from ssljax.select.selector import narrow, proposal
from ssljax.types import InputError, Selection, pytree, static, traced


@on_rows
@pytree
class GMM:
    """Labels the rows that clearly belong to a dominated cluster (the paper's section 4.1.2).

    `init` fits the mixture to `evidence.features`, and the mixture is the state. Later in a
    chain, this keeps the rows whose proposed class is their cluster's.

    Args:
        num_clusters: The mixture's components.
        purity: One class must hold more than this share of a cluster's labeled rows.
        threshold: A row's posterior for its cluster must be above this.
        density_percentile: Also drop this percentage of each cluster, least dense rows first.
            Posteriors saturate near 1 in many dimensions; densities do not.
        covariance: `full`, `diag` or `tied`.
        regularization: The share of each feature's variance added to every component's.
        max_iter: The most EM iterations in `init`.
        refit_iter: EM iterations in each `update`, for features that change during training.

    Example:
        >>> features = jnp.array([[0.0], [0.1], [5.0], [5.1]])
        >>> evidence = Evidence(jnp.array([0, -1, 1, -1]), jnp.zeros((4, 2)), features)
        >>> selector = GMM(num_clusters=2)
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [0, 0, 1, 1]
    """

    num_clusters: int = static(60, low=1)
    purity: float = traced(0.87, high=1)
    threshold: float = traced(0.99, high=1)
    density_percentile: float = traced(0.0, high=100)
    covariance: str = static("full", among=mixture.COVARIANCES)
    regularization: float = traced(1e-3)
    max_iter: int = traced(100)
    refit_iter: int = static(0)

    def init(self, key: Array, evidence: Evidence) -> mixture.Mixture:
        rows = all_rows(evidence)
        return mixture.fit(
            shards.common_key(key, evidence.axis_name),
            _features(rows),
            self.num_clusters,
            self.covariance,
            self.max_iter,
            regularization=self.regularization,
            valid=rows.valid,
        )

    def update(
        self, state: mixture.Mixture, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, mixture.Mixture]:
        x, num_classes = _features(evidence), proposal(evidence, selection).target.shape[-1]
        if self.refit_iter:
            rows, valid = shards.gather((x, evidence.valid), evidence.axis_name)
            state = mixture.refit(
                state, rows, self.refit_iter, 0.0, regularization=self.regularization, valid=valid
            )
        cluster, posterior, density = mixture.assign(state, x)
        dominated, majority = dominated_clusters(
            cluster,
            evidence.labels,
            evidence.labeled,
            num_clusters=self.num_clusters,
            num_classes=num_classes,
            purity=self.purity,
            axis_name=evidence.axis_name,
        )
        if selection is None:
            selection = Selection.of(majority[cluster], num_classes)
        dense = self._dense(evidence, cluster, density)
        keep = dominated[cluster] & (posterior > self.threshold) & dense
        return narrow(evidence, selection, keep & (selection.labels == majority[cluster])), state

    def _dense(self, evidence: Evidence, cluster: Array, density: Array) -> Array:
        if evidence.valid is not None:
            cluster = jnp.where(evidence.valid, cluster, -1)

        def add_cluster(k: Array, dense: Array) -> Array:
            return dense | percentile_mask(
                density, self.density_percentile, cluster == k, axis_name=evidence.axis_name
            )

        # At percentile 0 every row passes, and no cluster needs ranking.
        everyone = jnp.asarray(self.density_percentile) <= 0
        clusters = jnp.where(everyone, 0, self.num_clusters)
        return lax.fori_loop(0, clusters, add_cluster, jnp.zeros_like(cluster, bool) | everyone)


def _features(evidence: Evidence) -> Array:
    if evidence.features is None:
        raise InputError("GMM needs features: pass Evidence(features=...), or raise feature_dims.")
    return lax.stop_gradient(evidence.features)
