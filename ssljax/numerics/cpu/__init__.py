"""What exists only to be fast on a CPU. The rest of the library calls it by ordinary names."""
