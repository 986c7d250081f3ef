"""The stage `write`: the files that a run leaves, and the sentences that it prints."""
