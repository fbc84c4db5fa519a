# @package _global_
# Ito et al. Its settings are in tuned/satisficing.
