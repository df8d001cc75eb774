"""The structure of dissimilarities: maps of the items, and the part-sum model."""
