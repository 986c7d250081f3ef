"""The recipes that take all the rows at once: EM, clusters and graphs."""

from dataclasses import replace

from ssljax import learners, models
from ssljax.learners import Learner
from ssljax.numerics.embedding import Embedding
from ssljax.recipes.context import Context
from ssljax.types import InputError

_NARROW_ROWS = 64  # Rows of up to this many features are searched as they are.


def generative(c: Context) -> models.Generative:
    if isinstance(c.model, models.Gaussians):
        # A component needs a few labels to start from, and many rows to find its shape.
        components = min(c.num_labels // c.num_classes // 3, c.num_rows // c.num_classes // 50, 8)
        return replace(
            c.model, embedding=Embedding(edges=c.kind.is_grid), components=max(components, 1)
        )
    if isinstance(c.model, models.Generative):
        return c.model
    raise InputError(f"em needs `model='gaussians'` or `model='naive_bayes'`, not {c.model.name}.")


def em(c: Context) -> Learner:
    # No model is exactly right, so the unlabeled rows may outweigh the labels only tenfold.
    weight = min(10 * c.num_labels / max(c.num_rows - c.num_labels, 1), 1.0)
    return learners.EM(generative(c), unlabeled_weight=round(weight, 6))


def cluster_label(c: Context) -> Learner:
    # With fewer than three labels to a cluster, many would hold none.
    clusters = min(max(c.num_labels // 3, c.num_classes), 30 * c.num_classes)
    return learners.ClusterLabel(replace(_neighbors(c), neighbors=1, by_distance=False), clusters)


def label_spreading(c: Context) -> Learner:
    return learners.LabelSpreading(_neighbors(c))


def poisson(c: Context) -> learners.Poisson:
    return learners.Poisson(_neighbors(c))


def laplacian(c: Context) -> Learner:
    embedding = _neighbors(c).embedding
    if not c.kind.is_grid and c.num_features <= _NARROW_ROWS:
        embedding = Embedding(dims=0)
    return learners.Laplacian(models.NeighborMean(embedding, by_distance=True))


def _neighbors(c: Context) -> models.NearestNeighbors:
    if not isinstance(c.model, models.NearestNeighbors):
        raise InputError(f"This method predicts with knn, not {c.model.name}. Leave out `model`.")
    return replace(c.model, embedding=Embedding(edges=c.kind.is_grid), by_distance=True)
