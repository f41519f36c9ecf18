"""Counts what Mesa's compilers for Mali and Adreno make of the kernels."""
