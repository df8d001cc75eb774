"""Every pair's dissimilarity, from its own trials and those of the pairs that share its items."""
