"""A reducer that places a row by its nearest training rows: Isomap and locally linear embedding."""
