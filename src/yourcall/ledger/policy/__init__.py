"""The ledger's use of policy."""
