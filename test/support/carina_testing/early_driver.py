"""A pytest plugin that binds PoCL to its own LLVM before TensorFlow brings another.

Under AddressSanitizer the wheel cannot keep the two apart.
"""

import ctypes

ctypes.CDLL("libpocl.so.2")
