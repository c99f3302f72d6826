"""What the ledger knows, as English and Chinese sentences. Templates, never a model."""
