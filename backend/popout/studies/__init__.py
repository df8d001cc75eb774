"""Studies: their settings, status and members."""
