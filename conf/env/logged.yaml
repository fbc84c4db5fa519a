defaults:
  - base/file
  - _self_

_target_: bandits.offline.logged.logged
action: null
reward: null
propensity: null     # the logger's probability of the action it took; for continuous actions, its density
train_fraction: 0.5
samples: 32          # decisions a row, for a policy whose probabilities have no closed form
replay: false
continuous: null     # null: true if low, high or bandwidth is set, or if the actions have fractions and rarely repeat
low: null            # null: the lowest and highest actions logged
high: null
grid: 10
bandwidth: null      # null: 0.4 * (high - low) / (rows scored)^(1/3)
