"""The stage `write`: the files that a run leaves, and the sentences that it prints."""

from ssljax.report.files import is_complete, is_finished, read_result, write

__all__ = ["is_complete", "is_finished", "read_result", "write"]
