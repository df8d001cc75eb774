"""Symmetry in images, in perception and in networks: Pramod & Arun's sections 3 and 4."""
