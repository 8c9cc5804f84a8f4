"""Scheduled work: the schedule, and one module per job."""
