"""Does this action need a person? Is this the same error? Pure functions."""
