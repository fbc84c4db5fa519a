# @package _global_
# No paper: each policy keeps its own defaults.
