"""From a column of cells to numbers, times or numbered names."""
