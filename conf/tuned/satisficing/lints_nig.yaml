# @package policy
defaults:
  - /tuned/satisficing/lingreedy
  - _self_

intercept: true
ridge: 0.25
prior_shape: 6.0
prior_rate: 6.0
