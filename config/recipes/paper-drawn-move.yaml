# Equation 3 without its bias: the policy is rewarded for the move that it drew.
method: paper
credit: drawn
