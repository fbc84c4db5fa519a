# @package policy
schedule: {_target_: bandits.policies.schedule.Schedule}
frame: [-3.0, 3.0]   # an interval of actions is mapped onto this; other settings about actions are in its units
refit_every: 1
warmup_steps: 0      # of uniform play, before the first fit
warmup_range: null   # null: the whole frame
