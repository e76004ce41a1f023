"""The stored state of objects, in pickles and in model files."""
