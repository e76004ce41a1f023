"""Array functions that need only NumPy."""
