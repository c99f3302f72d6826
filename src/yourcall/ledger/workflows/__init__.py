"""Takes a workflow's run forward, in the transaction in which one of its nodes ends."""
