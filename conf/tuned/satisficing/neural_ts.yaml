# @package policy
defaults:
  - /tuned/satisficing/neural_ucb
  - _self_
