"""How well models, fitted or not, predict search dissimilarities."""
