"""From a mail's text and files to a published or held paper."""
