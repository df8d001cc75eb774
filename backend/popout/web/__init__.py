"""The web application and what every route shares."""
