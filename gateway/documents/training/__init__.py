"""Makes up front pages from records of papers, and fits the line model on them."""
