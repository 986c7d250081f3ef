"""The binaries behind the figures in the docs. Run them with `python -m experiments.NAME`."""
