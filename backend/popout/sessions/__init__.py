"""One participant's way through a study: starting, resuming, closing and withdrawing."""
