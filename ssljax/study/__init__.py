"""Studies: training beside a baseline, and what held-out labels say of the result."""
