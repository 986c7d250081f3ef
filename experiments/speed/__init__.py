"""The jobs that `experiments/benchmark.py` times, and their peers."""
