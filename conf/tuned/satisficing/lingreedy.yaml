# @package policy
defaults:
  - /tuned/satisficing/rs
  - _self_

refit_every: 20
intercept: false
