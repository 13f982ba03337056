"""Scripts that rebuild everything in data/."""
