"""Training many small networks in one graph."""
