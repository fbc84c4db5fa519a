# @package policy
defaults:
  - /tuned/satisficing/neural_rs
  - _self_
