"""A search over a space of parameters, in NumPy alone."""
