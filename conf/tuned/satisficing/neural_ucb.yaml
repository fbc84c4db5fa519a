# @package policy
defaults:
  - /tuned/satisficing/neural_rs
  - _self_

nu: 0.1
lam: 1.0e-5
