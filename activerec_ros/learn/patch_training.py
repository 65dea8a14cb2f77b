"""Trains a patch reader on a few placements of each part."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from activerec_ros.learn.augment import put_down_anew
from activerec_ros.learn.budget import Stage
from activerec_ros.learn.optimizers import set_learning_rate
from activerec_ros.learn.patch_reader import PatchReader
from activerec_ros.learn.patch_targets import Matches, patch_targets
from activerec_ros.learn.run import Run
from activerec_ros.learn.tensors import fast_math, to_channels
from activerec_ros.learn.view_encoder import Batches, ViewEncoder

_RIVALS, _VIEWS_PER_RIVAL = 8, 16
_COPIES, _MOST_COPIED_PICTURES = 10, 6000
_STEPS, _BATCH, _RATE, _NOISE = 1200, 2048, 5e-3, 0.4
_CHUNK, _MOST_ADAPTED = 48, 1000
_TELLING = 0.75


@dataclass(frozen=True)
class Pictures:
    pixels: Tensor
    """(N, H, W, 3) bytes."""
    labels: Tensor
    samples: Tensor

    def where(self, chosen: Tensor) -> "Pictures":
        return Pictures(self.pixels[chosen], self.labels[chosen], self.samples[chosen])

    def batches(self, strengths: tuple[float, ...] = (0,)) -> Batches:
        """All of them once for each strength of augmentation."""
        for strength in strengths:
            for pixels, labels in zip(
                self.pixels.split(_CHUNK), self.labels.split(_CHUNK), strict=True
            ):
                images = to_channels(pixels)
                yield put_down_anew(images, strength) if strength else images, labels


class PatchLessons:
    """Augmented patches of every picture, and how far each is from the views of its rivals.
    Readers that may see only some of the pictures share these."""

    @torch.no_grad()
    def __init__(self, run: Run, encoder: ViewEncoder, pictures: Pictures, stage: Stage) -> None:
        self._run, self._pictures, self._classes = run, pictures, encoder.classes
        reader = encoder.reader
        assert isinstance(reader, PatchReader)
        count = len(pictures.labels)
        some = pictures.where(
            torch.linspace(0, count - 1, min(count, _MOST_ADAPTED)).round().long()
        )
        reader.adapt(torch.cat([reader.edges(images) for images, _ in some.batches()]))
        edges = (reader.edges(images) for images, _ in pictures.batches())
        described = ((reader.outline(chunk), reader.patches(chunk)) for chunk in edges)
        outlines, self._bank = map(torch.cat, zip(*described, strict=True))
        self._rivals = torch.cat(
            [
                self._similar_views(torch.cdist(own, outlines), labels)
                for own, labels in zip(
                    outlines.split(_CHUNK), pictures.labels.split(_CHUNK), strict=True
                )
            ]
        )
        self._patches, self._distances = self._compare_copies(reader, stage)

    def teach(self, encoder: ViewEncoder, seen: Tensor, stage: Stage) -> Matches:
        """Trains it on the pictures that `seen` marks, and shows it what is familiar."""
        reader, run = encoder.reader, self._run
        assert isinstance(reader, PatchReader)
        rows, patches = seen.nonzero()[:, 0], self._patches.flatten(0, 2)
        matches = self._matches(seen)
        targets = patch_targets(matches).flatten(0, 2)
        classes = self._pictures.labels[self._rivals[seen, :, 0]]
        per_picture = len(targets) // len(rows)
        optimizer = torch.optim.AdamW(reader.classifier.parameters(), weight_decay=0.1, fused=True)
        noise = _NOISE * torch.randn(8 * _BATCH, patches.shape[1], device=run.device)
        for step in range(_STEPS):
            if (progress := max(step / _STEPS, stage.progress)) == 1:
                break
            chosen = torch.randint(len(targets), (_BATCH,), device=run.device)
            picture = chosen // per_picture
            inputs = patches[rows[picture] * per_picture + chosen % per_picture]
            start = run.rng.integers(len(noise) - _BATCH)
            with fast_math(run.device):
                logits = reader.classifier(inputs + noise[start : start + _BATCH])
            log_p = logits.float().log_softmax(dim=1).gather(1, classes[picture])
            optimizer.zero_grad()
            (-(log_p * targets[chosen]).sum(dim=1).mean()).backward()
            set_learning_rate(optimizer, _RATE, progress)
            optimizer.step()
            stage.count(_BATCH // 256)
            run.report("recognizer", progress)
        votes = reader.find_peaks(self._bank[seen], self._pictures.labels[seen])
        _remember(encoder.eval(), self._pictures.where(seen), votes)
        return matches

    def lookalikes(self, of_all_pictures: Matches) -> Tensor:
        """(classes, classes): each is among the other's nearest rivals in most pictures."""
        labels, similar = self._pictures.labels, of_all_pictures.similar
        counts = torch.zeros(self._classes, self._classes, device=labels.device)
        pairs = labels[:, None], labels[self._rivals[..., 0]]
        counts.index_put_(pairs, similar.float(), accumulate=True)
        shares = counts / labels.bincount()[:, None]
        return shares.minimum(shares.T) > 0.75

    def _similar_views(self, distances: Tensor, labels: Tensor) -> Tensor:
        """(some pictures, rivals, views): the closest pictures of the closest classes, its own
        first. `distances` are from those pictures to all."""
        views = []
        for label in range(self._classes):
            members = (self._pictures.labels == label).nonzero()[:, 0]
            ranks = torch.arange(_VIEWS_PER_RIVAL, device=labels.device) % len(members)
            views.append(members[distances[:, members].argsort(dim=1)[:, ranks]])
        ranked = torch.stack(views, dim=1)
        closest = distances.gather(1, ranked[..., 0]).scatter(1, labels[:, None], -1)
        return ranked.take_along_dim(closest.argsort(dim=1)[:, :_RIVALS, None], dim=1)

    def _compare_copies(self, reader: PatchReader, stage: Stage) -> tuple[Tensor, Tensor]:
        """(pictures, copies, patches, ...): the patches of augmented copies, and their distances.
        These are most of the memory, so they are filled in place."""
        bank, run = self._bank, self._run
        wanted = int(np.clip(_MOST_COPIED_PICTURES // len(bank), 2, _COPIES))
        shape = len(bank), wanted, bank.shape[1]
        patches = bank.new_empty(*shape, bank.shape[2])
        distances = bank.new_empty(*shape, *self._rivals.shape[1:], dtype=torch.half)
        keys = torch.cat([-2 * bank, bank.square().sum(dim=2, keepdim=True)], dim=2)
        made = 0
        while made < wanted and (not made or stage.progress < 1):
            for number, (images, _) in enumerate(self._pictures.batches((1,))):
                rows = slice(number * _CHUNK, (number + 1) * _CHUNK)
                patches[rows, made] = own = reader.patches(reader.edges(images))
                distances[rows, made] = self._nearest(own, self._rivals[rows], keys)
            made += 1
            stage.count(len(bank))
            run.report("comparing patches", max(stage.progress, made / wanted))
        return patches[:, :made].contiguous(), distances[:, :made]

    def _nearest(self, patches: Tensor, rivals: Tensor, keys: Tensor) -> Tensor:
        """(pictures, patches, rivals, views) mean squared distances to the best match."""
        with fast_math(self._run.device):
            nearest = [
                (keys[views] @ functional.pad(own, (0, 1), value=1).T).amin(dim=2).float()
                for own, views in zip(patches, rivals, strict=True)
            ]
        squares = (
            torch.stack(nearest).permute(0, 3, 1, 2) + patches.square().sum(2)[..., None, None]
        )
        return (squares / patches.shape[2]).clamp(min=0).half()

    def _matches(self, seen: Tensor) -> Matches:
        rivals, samples = self._rivals[seen], self._pictures.samples
        # Where none of a rival's similar views may be seen, their distances still stand in.
        hidden = ~seen[rivals] & seen[rivals].any(dim=2, keepdim=True)
        distances = self._distances[seen].masked_fill_(hidden[:, None, None], torch.inf)
        same = (samples[rivals[:, 0]] == samples[seen, None])[:, None, None]
        elsewhere = distances[..., 0, :].masked_fill(same, torch.inf).amin(dim=3, keepdim=True)
        closest = distances.mean(dim=2).mean(dim=1).argmin(dim=2, keepdim=True)
        twins = rivals.gather(2, closest)[..., 0]
        twins = (seen.cumsum(0) - 1)[torch.where(seen[twins], twins, seen.nonzero())]
        labels = self._pictures.labels[seen]
        return Matches(distances.amin(dim=4).float(), elsewhere.float(), twins, labels)


@torch.no_grad()
def _remember(encoder: ViewEncoder, pictures: Pictures, votes: Tensor) -> None:
    encoder.remember_views(pictures.batches((0, 1, 1)))
    telling = pictures.where(votes >= _TELLING)
    copies = int(np.clip(1000 // len(telling.labels), 1, 16))
    encoder.remember_details(telling.batches((0, *[1] * copies)))
