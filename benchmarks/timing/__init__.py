"""Frames and response times in a real browser, judged by its compositor."""
