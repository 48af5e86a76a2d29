"""Entry points and their results."""
