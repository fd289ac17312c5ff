"""Window features and linear discriminants."""
