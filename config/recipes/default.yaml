# The recipe that `activerec train` uses unless it is told otherwise.
method: default

encoder: auto # or small, wide, or the name of a timm model
max_views: 8 # then it answers unsure or unknown
disturbance: random # or adversary, or none
familiar_share: 0.98 # of the telling views of held-out samples, how many count as familiar
batch_size: 128
learning_rate: 0.02
counterfeits: false
