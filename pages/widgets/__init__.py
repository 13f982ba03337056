"""Maps, charts, pickers and cached loaders that pages share."""
