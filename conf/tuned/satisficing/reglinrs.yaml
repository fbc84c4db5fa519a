# @package policy
defaults:
  - /tuned/satisficing/lingreedy
  - _self_
