"""The queue of jobs, and the workers that claim them."""
