# @package _global_
# Elwood et al. Its settings are in tuned/maxent.
