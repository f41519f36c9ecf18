"""Random integer TOSA graphs on an Ethos-U85, against the TOSA reference model."""
