"""What a restored backup or retention has made the ledger forget."""
