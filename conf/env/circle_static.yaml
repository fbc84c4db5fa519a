defaults:
  - linear_static
  - _self_

layout: circles
