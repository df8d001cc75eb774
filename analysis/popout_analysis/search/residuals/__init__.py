"""Where models differ from people, and what those pairs have in common."""
