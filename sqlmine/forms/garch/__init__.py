"""A constant mean, and a variance that follows recent shocks."""
