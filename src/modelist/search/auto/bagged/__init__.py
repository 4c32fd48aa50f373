"""Trees and networks: learners without a posterior, of which each leaves out one fold."""
