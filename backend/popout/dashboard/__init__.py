"""The experimenter's pages, rendered on the server."""
