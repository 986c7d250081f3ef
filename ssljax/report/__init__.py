"""`report.html`: one page about a run, which needs no other file, script or network."""

from ssljax.report.page import write

__all__ = ["write"]
