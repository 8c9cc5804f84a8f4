"""The inbox, the outbox and the delivery agent."""
