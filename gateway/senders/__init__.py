"""What is kept about senders between their mails: confirmations, rate limits, duplicates."""
