"""What an entry is given: its rows, its job, and ways to train networks and linear models."""
