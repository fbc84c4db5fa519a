defaults:
  - linear_dynamic
  - _self_

layout: circles
