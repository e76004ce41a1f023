"""The columns of a model, and splines made of them. Only this package reads a term's record."""
