defaults:
  - base/discrete
  - base/ridge
  - base/satisficing
  - base/knn
  - _self_
