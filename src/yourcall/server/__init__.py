"""REST, streams and web pages: doors to the commands, with no rules of their own."""
