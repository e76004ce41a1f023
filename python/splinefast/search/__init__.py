"""Choosing terms and numbers of components."""
