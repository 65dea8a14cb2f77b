# Algorithm 1 of Fan and Wu (WACV 2023).
method: paper

# From the paper.
views: 5
recognition_epochs: 20 # N_rec; an epoch is one episode for each training sample
adversary_epochs: 10 # N_adv
weights: {category: 1, recognition: 1, adversary: 1, entropy: 0.01, forecast: 1.5}

# Not in the paper.
batch_size: 64
learning_rate: 0.002
weight_decay: 0.05
dropout: 0.0
