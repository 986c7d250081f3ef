"""What held-out labels decide: the model for a table, the verdict and the rows to trust."""
