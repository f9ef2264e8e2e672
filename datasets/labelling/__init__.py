"""Step 5: give each row its class, its measured value, or its status and time."""
