# @package policy
model: {_target_: bandits.models.ridge.Ridge}
ridge: 1.0
intercept: true
