defaults:
  - base/discrete
  - base/network
  - base/satisficing
  - base/knn
  - _self_
