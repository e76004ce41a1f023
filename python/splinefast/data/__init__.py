"""From the user's table to numbers, and from those to cross-products and roots."""
