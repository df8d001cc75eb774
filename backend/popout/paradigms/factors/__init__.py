"""What varies between trials, for any paradigm: crossed factors, or a table of trials."""
