"""Environments: where contexts and rewards come from."""
