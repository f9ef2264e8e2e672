"""Step 6: find which samples are one patient's, and which columns must not be features."""
