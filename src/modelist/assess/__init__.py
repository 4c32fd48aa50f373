"""Judge any estimator: predictive error, diagnostics, clustering and the sign test."""
