"""Runs handlers and workflow steps under fenced leases, in a service or as `yourcall worker`."""
