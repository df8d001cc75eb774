"""Oddball search (Pramod & Arun, 2020)."""
