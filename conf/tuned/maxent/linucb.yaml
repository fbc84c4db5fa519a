# @package policy
refit_every: 100
intercept: false
alpha: 0.05
