"""Regression with seasonal ARIMA errors."""
