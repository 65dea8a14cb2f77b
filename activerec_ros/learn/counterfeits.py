"""Makes pictures of parts that do not exist, by altering the detail that tells a class.

A classifier that has seen only real classes files an unseen variant under the nearest one.
Counterfeits teach it how closely the detail has to match.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.augment import pixel_centres
from activerec_ros.learn.model import fast_math
from activerec_ros.learn.view_encoder import ViewEncoder

_RADII = (0.1, 0.22)
"""Of the altered patch, as a share of half the picture."""
_LEAST_CHANGE = 0.0004


def counterfeit(encoder: ViewEncoder, images: Tensor, labels: Tensor) -> Tensor:
    """Alters (B, 3, H, W) where the encoder tells their classes; drops those that hardly change."""
    saliency = _saliency(encoder, images, labels)
    count, _, side, _ = images.shape
    peak = functional.avg_pool2d(saliency, 5, 1, 2).flatten(1).argmax(dim=1)
    axis = pixel_centres(images)
    points = torch.complex(*torch.meshgrid(axis, axis, indexing="xy"))
    centre = points.flatten()[peak].view(-1, 1, 1)
    size, angle, zoom, shift, heading, blend = torch.rand(6, count, 1, 1, device=images.device)
    radius = _RADII[0] + (_RADII[1] - _RADII[0]) * size
    turn = torch.polar(2 ** (1.4 * zoom - 0.7), 2 * math.pi * angle)
    source = (
        centre + (points - centre) * turn + torch.polar(0.6 * radius * shift, 2 * math.pi * heading)
    )
    moved = functional.grid_sample(
        images, torch.view_as_real(source), padding_mode="border", align_corners=False
    )
    blend = blend[:, None]
    moved = torch.where(
        blend < 0.25, moved.minimum(images), torch.where(blend < 0.5, moved.maximum(images), moved)
    )
    patch = ((radius - (points - centre).abs()) * side / 4 + 0.5).clamp(0, 1)[:, None]
    change = patch * (moved - images)
    return (images + change)[change.abs().mean(dim=(1, 2, 3)) > _LEAST_CHANGE]


def _saliency(encoder: ViewEncoder, images: Tensor, labels: Tensor) -> Tensor:
    """How much each pixel sways the true class against its rivals."""
    images = images.detach().requires_grad_()
    with fast_math(images.device):
        logits = encoder.eval().classify(images)[0][:, :-1]
    rivals = logits.scatter(1, labels[:, None], -torch.inf).logsumexp(dim=1)
    (gradient,) = torch.autograd.grad(
        logits.gather(1, labels[:, None]).sum() - rivals.sum(), images
    )
    return gradient.square().sum(dim=1, keepdim=True)
