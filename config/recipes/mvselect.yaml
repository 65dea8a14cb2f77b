# A Q-learner in the style of MVSelect, held to the rig's moves.
method: mvselect

views: 5
discount: 0.99
value_weight: 10 # of the values' loss, against the classifier's
random_share: 0.3 # of the training has only random moves; then exploration falls evenly
least_exploration: 0.05

# As in paper.yaml.
encoder: auto
frozen: false
pixels: null
width: 128
batch_size: 64
learning_rate: 0.002
muon_learning_rate: 0.02
weight_decay: 0.05
dropout: 0.0
