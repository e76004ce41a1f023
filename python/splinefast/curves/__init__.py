"""Principal components of curves, and the classification of sites from them."""
