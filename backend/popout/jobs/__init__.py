"""Long work that a worker does: its record, its queues, and the worker itself."""
