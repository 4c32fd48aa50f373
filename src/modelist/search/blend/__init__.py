"""The default search: fit several kinds of list, and blend them by held-out error."""
