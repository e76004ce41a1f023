"""Models as source text in other languages."""
