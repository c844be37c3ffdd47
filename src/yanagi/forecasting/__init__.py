"""Forecasts of one series or many: reading them, backtesting candidates, and reporting."""
