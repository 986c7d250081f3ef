"""What the binaries share: their `main`, stored cells and Markdown tables."""
