"""The driver: it owns the data and the devices, and keeps a run's files."""
