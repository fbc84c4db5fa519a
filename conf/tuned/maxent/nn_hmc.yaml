# @package policy
defaults:
  - /tuned/maxent/nn_discrete
  - _self_

alpha: 0.05
step_size: 1.0
start: 2.5
bounds: [0.2, 5.2]
