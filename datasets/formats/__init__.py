"""From files and DataFrames to grids of cells, before anything is known about their meaning."""
