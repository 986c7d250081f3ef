"""What EM needs of a model of `p(x, class, component)`."""

import jax
from jax import Array

from ssljax.types import Data, PyTree


class Generative:
    """Each of C classes is a mixture of J components. It predicts by Bayes' rule."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    def init(self, key: Array, data: Data) -> PyTree:
        raise NotImplementedError

    def features(self, variables: PyTree, x: Array) -> Array:
        """What the components generate, `[B, D]`."""
        raise NotImplementedError

    def log_joint(self, variables: PyTree, z: Array) -> Array:
        """`log p(z, class, component)`, `[B, C, J]`."""
        raise NotImplementedError

    def statistics(self, variables: PyTree, z: Array, responsibility: Array) -> PyTree:
        """Sums over the rows that decide the parameters, given weights `[B, C, J]`."""
        raise NotImplementedError

    def maximize(self, variables: PyTree, statistics: PyTree) -> PyTree:
        """The variables with the highest expected log-likelihood plus `log_prior`."""
        raise NotImplementedError

    def log_prior(self, variables: PyTree) -> Array:
        """The penalty on the variables, up to a constant."""
        raise NotImplementedError

    def predict(self, variables: PyTree, x: Array) -> Array:
        return jax.nn.logsumexp(self.log_joint(variables, self.features(variables, x)), axis=2)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return 4 * max(row_size, 256)
