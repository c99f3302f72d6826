"""What each type of request takes for an answer, and what its ending brings about."""
