"""Each module here has a `TITLE`, and a `cases()` generator of `Case` objects."""
