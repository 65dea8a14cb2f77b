# Table 3: a ResNet-18 encoder, with random moves.
method: random-views
encoder: resnet18.a1_in1k
