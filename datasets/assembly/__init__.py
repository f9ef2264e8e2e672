"""The steps in order, from the user's sources to a cohort."""
