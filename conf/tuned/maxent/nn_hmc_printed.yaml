# @package policy
defaults:
  - /tuned/maxent/nn_hmc
  - _self_

alpha: 0.5
