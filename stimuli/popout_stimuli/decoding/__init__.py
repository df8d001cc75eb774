"""The parts of the loader, `images`: what a file's numbers mean, and the memory that they take."""
