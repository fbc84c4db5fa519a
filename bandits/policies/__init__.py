"""Policies: a model joined to a rule or a sampler."""
