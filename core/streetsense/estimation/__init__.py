"""The statistics of outings and streets: one mixed model, its estimates, and what may be said of them."""
