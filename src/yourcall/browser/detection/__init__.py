"""Does this page need a person? The browser reports what is in view, and rules judge that."""
