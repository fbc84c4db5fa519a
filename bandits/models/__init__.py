"""Models: what a policy believes about rewards."""
