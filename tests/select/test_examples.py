import doctest
import inspect

import jax
import jax.numpy as jnp
import pytest

from ssljax import select


def example_of(name):
    names = vars(select) | {"jnp": jnp, "key": jax.random.key(0)}
    text = inspect.getdoc(getattr(select, name))
    return doctest.DocTestParser().get_doctest(text, names, name, None, 0)


WITH_A_RESULT = [n for n in select.__all__ if any(line.want for line in example_of(n).examples)]


@pytest.mark.parametrize("name", WITH_A_RESULT)
def test_a_docstring_s_example_prints_what_it_shows(name):
    assert doctest.DocTestRunner().run(example_of(name)).failed == 0
