# @package policy
defaults:
  - /tuned/satisficing/rs
  - _self_

standardize: false
