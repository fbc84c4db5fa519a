"""The harness: it plans, executes, stores, tracks and reports runs of the `bandits` library."""


class RunsFailedError(Exception):
    """Some of the work could not be done. The message lists it."""
