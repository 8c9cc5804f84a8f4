"""Read-only pages, feeds and harvesting."""
