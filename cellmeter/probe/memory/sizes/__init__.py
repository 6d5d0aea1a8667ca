"""Sizes objects without running any of their code, and counts each byte once."""
