defaults:
  - linear_static
  - _self_

drift_amplitude: 1.0
drift_offset: 0.5
