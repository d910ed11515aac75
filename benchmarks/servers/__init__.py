"""Measures several servers on one PostgreSQL: `python -m benchmarks.servers [PART...]`."""
