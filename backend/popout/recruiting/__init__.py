"""Who may take part, what they agree to, and how they are credited."""
