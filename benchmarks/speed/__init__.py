"""The gateway against Postfix and Mailman, interleaved in one run, on loopback only."""
