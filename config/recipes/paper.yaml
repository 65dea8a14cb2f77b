# Algorithm 1 of Fan and Wu (WACV 2023).
method: paper

# From the paper.
views: 5
recognition_epochs: 20 # N_rec; an epoch is one episode for each training sample
adversary_epochs: 10 # N_adv
weights: {category: 1, recognition: 1, adversary: 1, entropy: 0.01, forecast: 1.5, baseline: 1} # the last is ours; 0 subtracts only the mean

# What its baselines and ablations change.
moves: learned # or random, or largest
reward: correct # or progress: the true class's prototype got nearer
disturbance: adversary # or uniform, gaussian, or none
disturbance_window: null # the most stops that a disturbance covers; null for the rig's move window
credit: disturbed # the move that the policy is rewarded for, as in equation 3; or drawn
viewpoint: elevation # of the absolute viewpoint c_t, the agent knows this; or full, or none
stop_cost: null # adds the stop action; each further view costs this share of a right answer
encoder: auto # strided, or frozen resnet18.a1_in1k for scenes; or convolutions, or the name of a timm model
frozen: false # keeps a timm model's weights
pixels: null # pictures are averaged down to about this; by default 32 for strided and convolutions

# Not in the paper.
discount: 0.7 # of later rewards; 0 credits a move with the next guess alone, as equation 3 is printed
width: 128 # of the feature and of the LSTM
starts: 1 # start views in each episode
batch_size: 64
learning_rate: 0.002 # AdamW's
muon_learning_rate: 0.02 # for the inner weight matrices; null leaves them to AdamW
weight_decay: 0.05
dropout: 0.0
