"""Models of vision: anything that says how different two images are."""
