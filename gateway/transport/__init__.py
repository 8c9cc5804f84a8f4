"""SMTP and LMTP in; SMTP and Maildir out."""
