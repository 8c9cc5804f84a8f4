"""The table of mail commands, one module per family, and the worker that runs them."""
