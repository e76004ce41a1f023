"""Each module here has a `TITLE`, and a `table()` that returns rows as dictionaries."""
