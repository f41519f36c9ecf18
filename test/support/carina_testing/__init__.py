"""What Carina's end-to-end tests and its benchmarks have in common."""
