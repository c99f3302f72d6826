"""One module for each way of sending. Each raises `Failure`, and knows nothing of the outbox."""
