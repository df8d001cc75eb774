"""Every route of the REST API."""
