# @package policy
refit_every: 100
intercept: false
v: 1.0
