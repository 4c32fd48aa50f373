"""Lists for smooth functions: radial terms with a learnt metric, and sparse polynomials."""
