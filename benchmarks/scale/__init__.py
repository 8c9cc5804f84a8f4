"""Times everything on an archive of the size of arXiv in 2003, and on a tenth of it."""
