"""Taking part: entry, consent, links, and saving each trial exactly once."""
