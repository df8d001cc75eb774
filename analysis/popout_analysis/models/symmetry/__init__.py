"""How symmetric an image is."""
