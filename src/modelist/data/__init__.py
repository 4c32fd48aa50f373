"""Read files, and learn and freeze each column's type, levels, range and scale."""
