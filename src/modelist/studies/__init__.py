"""The papers' data generators and experiments."""
