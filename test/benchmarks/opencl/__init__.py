"""Start-up and latency on OpenCL, beside tinygrad and OpenCV."""
