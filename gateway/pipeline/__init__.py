"""The way of a message, from the listener to the outbox. Start with worker.py."""
