"""What version 0.1.0 stored and documented, as tests. They use only the names in its manual."""
