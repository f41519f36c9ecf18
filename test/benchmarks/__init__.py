"""What `run-benchmark` measures. The models and tools come from `carina_testing`."""
