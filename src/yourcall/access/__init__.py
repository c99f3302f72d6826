"""People, agents and tokens: who is calling."""
