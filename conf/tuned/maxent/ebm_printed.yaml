# @package policy
defaults:
  - /tuned/maxent/ebm
  - _self_

warmup_range: [0.5, 5.5]
