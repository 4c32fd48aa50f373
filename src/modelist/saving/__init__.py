"""The saved file, and the upgrade of each older format."""
