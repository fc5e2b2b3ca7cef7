"""The SQL surface: macros, and the planners and UDFs behind them."""
