"""Reading trials: queries, imports and exports."""
