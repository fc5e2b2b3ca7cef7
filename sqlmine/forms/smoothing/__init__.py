"""Moving averages and exponential smoothing."""
