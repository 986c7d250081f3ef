"""Semi-supervised learning in JAX.

Import the part that you need, such as `ssljax.select` or `ssljax.mixture`. Importing changes no
global setting.
"""
