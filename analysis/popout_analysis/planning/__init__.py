"""How many people a study needs, by closed forms, from a pilot or from typical values."""
