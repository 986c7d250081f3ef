"""Studies: what held-out labels say of a run, and the choices that they make for the user."""
