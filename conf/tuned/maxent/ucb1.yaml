# @package policy
refit_every: 100
