# The recipe that `activerec train` uses unless it is told otherwise.
# activerec_ros/learn/recipes/default/settings.py lists its settings, with their defaults.
method: default
