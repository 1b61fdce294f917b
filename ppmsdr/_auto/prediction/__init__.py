"""Forecasts for new rows: from the directions, from a kernel ridge, and with their intervals."""
