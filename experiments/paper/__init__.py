"""The paper's tables and figures, which the binaries beside this package regenerate."""
