"""Search slopes: how much longer a search takes for each further item."""
