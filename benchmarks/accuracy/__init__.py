"""How often the answers are right. Each module runs as `python -m benchmarks.accuracy.NAME DATA`."""
