"""The harness: it plans, executes, stores, tracks and reports runs of the `bandits` library."""
