"""What Carina's end-to-end tests and its benchmark have in common."""
