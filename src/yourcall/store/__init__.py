"""Tables, migrations, queries by subject, the writer and the feed."""
