"""Rows that are spread over devices. Without an axis name or a mesh, this adds no operation."""

from collections.abc import Callable, Hashable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import AbstractMesh, Mesh, NamedSharding, PartitionSpec, auto_axes

from ssljax.types import InputError, PyTree

# The name of an axis of `shard_map`, `pmap` or `vmap`, a tuple of such names, or None.
AxisName = Hashable


def count(axis_name: AxisName) -> int:
    """The number of shards."""
    if axis_name is None:
        return 1
    try:
        return lax.axis_size(axis_name)
    except NameError:
        raise InputError(
            f"axis_name={axis_name!r} is not an axis here. Call the selector inside a shard_map "
            "or pmap with that axis, or leave axis_name out if these are all the rows."
        ) from None


def position(axis_name: AxisName) -> Array | int:
    """The number of shards before this one."""
    return 0 if axis_name is None else lax.axis_index(axis_name)


def total(values: PyTree, axis_name: AxisName) -> PyTree:
    """The sum of every shard's values."""
    if axis_name is None:
        return values
    count(axis_name)  # Refuses an unknown axis.
    return lax.psum(values, axis_name)


def gather(rows: PyTree, axis_name: AxisName) -> PyTree:
    """The rows of all the shards, one shard after another."""
    if axis_name is None:
        return rows

    # After `all_gather`, `shard_map` does not know that the shards agree. After a sum, it does.
    def spread(x: Array) -> Array:
        slots = jnp.zeros((count(axis_name), *x.shape), x.dtype).at[position(axis_name)].set(x)
        return total(slots, axis_name).astype(x.dtype).reshape(-1, *x.shape[1:])

    return jax.tree.map(spread, rows)


def common_key(key: Array, axis_name: AxisName) -> Array:
    """The first shard's key, so that all the shards draw alike even if their keys differ."""
    if axis_name is None:
        return key
    words = gather(jax.random.key_data(key)[None], axis_name)[0]
    return jax.random.wrap_key_data(words, impl=jax.random.key_impl(key))


def automatically(
    function: Callable[..., PyTree], arguments: tuple, like: Array
) -> tuple[PyTree, PyTree]:
    """Calls `function` with any explicit mesh axes left to the compiler.

    On explicit axes, JAX refuses to reshape, sort or index rows unless each operation is told how
    to shard its result.

    Args:
        function: Returns a pair: arrays that begin with the shape of `like`, and other arrays.
        arguments: Its arguments.
        like: An array with one value for each row.

    Returns:
        The pair. Its first part is sharded as `like` is, and every device has all of the second.
    """
    leaves, structure = jax.tree.flatten(arguments)
    arrays = {i: leaf for i, leaf in enumerate(leaves) if isinstance(leaf, Array)}
    meshes = [jax.sharding.get_abstract_mesh(), *map(_mesh_of, arrays.values())]
    mesh = next((mesh for mesh in meshes if not mesh.empty), meshes[0])
    if not mesh.explicit_axes:
        return function(*arguments)

    def on_arrays(arrays: dict[int, Array]) -> PyTree:
        merged = [arrays.get(i, leaf) for i, leaf in enumerate(leaves)]
        return function(*jax.tree.unflatten(structure, merged))

    specs = jax.typeof(like).sharding.spec, PartitionSpec()
    shardings = tuple(NamedSharding(mesh, spec) for spec in specs)
    return auto_axes(on_arrays, axes=mesh.explicit_axes, out_sharding=shardings)(arrays)


def _mesh_of(x: Array) -> Mesh | AbstractMesh:
    """Outside `jit` and `set_mesh`, only an array's own mesh says which devices are meant."""
    if not isinstance(x, jax.core.Tracer) and isinstance(x.sharding, NamedSharding):
        return x.sharding.mesh
    return jax.typeof(x).sharding.mesh
