"""Approvals that a person gives in advance."""
