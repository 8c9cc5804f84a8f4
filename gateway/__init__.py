"""A preprint archive that people use by e-mail."""
