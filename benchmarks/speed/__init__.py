"""Each interface beside its peer, in one run. Each module runs as `python -m benchmarks.speed.NAME`."""
