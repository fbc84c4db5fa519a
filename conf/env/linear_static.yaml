defaults:
  - override /paper@_global_.paper: maxent

_target_: bandits.envs.bumps.Bumps
layout: blobs
optima: [1.0, 4.0]    # one group of contexts for each
width: 0.6            # the bump's standard deviation
low: 0.0
high: 6.0
grid: null            # what discrete policies play: points or a count; null is the paper's six, stretched to fit
drift_amplitude: 0.0  # optimum + drift_amplitude * cos(step / drift_timescale) + drift_offset
drift_timescale: 500.0
drift_offset: 0.0
scaling: standard
