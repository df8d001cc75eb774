"""Distorting a stimulus set into a new one, as a job."""
