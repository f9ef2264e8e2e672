"""Step 3: which way a table lies, which columns may be IDs, and what the others hold."""
