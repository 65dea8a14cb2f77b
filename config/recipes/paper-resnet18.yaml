# Table 3: a ResNet-18 encoder, fine-tuned.
method: paper
encoder: resnet18.a1_in1k
