# @package policy
defaults:
  - /tuned/satisficing/lingreedy
  - _self_

alpha: 0.1
