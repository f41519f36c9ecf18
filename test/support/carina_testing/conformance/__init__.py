"""The conformance tests of TOSA, on the interpreter and both back ends."""
