"""The dashboard and the API, on studies of each size."""
