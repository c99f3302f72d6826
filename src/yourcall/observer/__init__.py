"""Read-only projections of the ledger: the only source of what people are shown."""
