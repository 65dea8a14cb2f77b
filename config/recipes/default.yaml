# The recipe that `activerec train` uses unless it is told otherwise.
method: default

encoder: auto # or verifier, small, wide, or the name of a timm model
max_views: null # then it answers unsure or unknown; by default 12 on a turntable with the verifier, else 8 for parts and 5 for categories
disturbance: random # or adversary, or none
familiar_share: 0.97 # of held-out views that show a class; less refuses strangers more, but looks longer
batch_size: 64 # twice this for categories, unless the encoder is small
learning_rate: 0.05 # Muon's, for an encoder that is trained from scratch
