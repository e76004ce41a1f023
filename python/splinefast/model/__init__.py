"""The Model, and the records that it is made of. Nothing else is stored."""
