"""Step 4: pair the rows of several sources, by the columns whose values match."""
