"""REST, streams and web pages. They translate to commands, and hold no rules."""
