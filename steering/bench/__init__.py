"""Benchmarks that need only the library."""
