"""Mail in and out: listening, reading, proving a sender, composing, delivering."""
