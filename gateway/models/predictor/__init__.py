"""Forecasts of downloads: feature blocks, representations made of them, and the model."""
