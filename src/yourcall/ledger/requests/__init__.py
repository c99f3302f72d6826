"""Opening, deciding and expiring requests, whatever their type."""
