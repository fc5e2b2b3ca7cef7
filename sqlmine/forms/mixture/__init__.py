"""A mixture: in each component the numbers are jointly normal, and each category has shares of its own."""
