"""Factors: the columns that divide trials into cells, and the statistics that compare cells."""
