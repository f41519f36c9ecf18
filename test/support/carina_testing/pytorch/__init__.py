"""Models from PyTorch. The modules here run in the environment of requirements-exporters.txt."""
