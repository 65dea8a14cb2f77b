import copy

import pytest
import torch

from activerec_ros.learn.optimizers import Muon


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_takes_the_steps_of_torchs_own(shape):
    torch.manual_seed(0)
    start = torch.nn.Parameter(torch.randn(shape) / 10)
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    optimizers = Muon([ours], 0.05), torch.optim.Muon([theirs], weight_decay=0.05, ns_steps=4)
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = 0.1
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()
