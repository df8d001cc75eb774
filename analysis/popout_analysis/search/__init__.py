"""Visual search: from trials to dissimilarities, their reliability, and models of them."""
