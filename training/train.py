"""Trains one network, on a GPU if there is one. Repeating the command resumes from its checkpoint."""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from training.assets import HELD_OUT_SETS, list_piece_sets, load_assets
from training.export import SHIPPED_COLD_MODEL, load_ensemble, load_shipped_pose_network
from training.export_piece import load_piece_model
from training.loss import TrainingLoss
from training.muon import Muon
from training.network import build_large_network, build_small_network
from training.photos import load_photo_sets
from training.piece_loss import PieceLoss, measure_accuracy
from training.piece_network import PieceClassifier, PieceEncoder
from training.piece_photos import VALIDATION_SETS, PhotoCrops, load_crop_sets
from training.piece_samples import PieceSamples
from training.pose_model import PoseLoss, PoseNet, generate_robot_scene
from training.resnet import download_weights
from training.samples import BoardSamples
from training.tracer import select_device
from training.variety import generate_board_scene

WARM_UP_STEPS = 150
REPORT_SECONDS = 30
VALIDATION_SECONDS = 180


def compute_rate_factor(step: int, progress: float) -> float:
    """Returns the learning rate's multiplier: a linear warm-up, a plateau, then a linear decay to zero."""
    return min(step / WARM_UP_STEPS, 1.0, (1 - progress) / 0.7)


def find_imagenet_weights(args: argparse.Namespace) -> Path | None:
    """Returns the file of initial weights, or None if the checkpoint will replace them."""
    return None if args.checkpoint.exists() else args.imagenet_weights or download_weights()


def build_objective(args: argparse.Namespace) -> nn.Module:
    """Returns the loss module of `args.network`, with its initial weights."""
    if args.network == "stance":
        return PoseLoss(
            load_shipped_pose_network() if args.from_shipped else PoseNet(load_ensemble(SHIPPED_COLD_MODEL).small)
        )
    if args.network == "piece":
        if args.from_shipped:
            model = load_piece_model()
        else:
            model = PieceLoss(PieceEncoder(find_imagenet_weights(args)), PieceClassifier())
        if not torch.cuda.is_available():
            model.encoder.freeze_first_stage()
        return model
    if args.from_shipped:
        ensemble = load_ensemble(SHIPPED_COLD_MODEL)
        return TrainingLoss(ensemble.small if args.network == "small" else ensemble.large)
    return TrainingLoss(
        build_small_network() if args.network == "small" else build_large_network(find_imagenet_weights(args))
    )


def restore_checkpoint(objective: nn.Module, args: argparse.Namespace) -> tuple[int, float]:
    """Loads `args.checkpoint` if it exists. Returns the completed steps and the completed fraction of the run."""
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint, map_location="cpu")
        objective.load_state_dict(saved["weights"])
        return saved["step"], saved["step"] / args.steps if args.steps else saved["progress"]
    return 0, 0.0


def save_checkpoint(objective: nn.Module, path: Path, step: int, progress: float) -> None:
    """Writes the weights, `step` and `progress` to `path` atomically."""
    partial = path.with_suffix(".partial")
    torch.save({"weights": objective.state_dict(), "step": step, "progress": progress}, partial)
    partial.replace(path)


def build_optimisers(objective: nn.Module) -> tuple[Muon, torch.optim.Optimizer]:
    """Returns Muon for the hidden layers' matrices, and AdamW for all other parameters."""
    trainable = {name: weight for name, weight in objective.named_parameters() if weight.requires_grad}
    hidden = {
        name: weight
        for name, weight in trainable.items()
        if weight.ndim in (2, 4) and name.split(".")[1] in ("fine", "coarse", "embed")
    }
    rest = [weight for name, weight in trainable.items() if name not in hidden]
    return Muon(hidden.values()), torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True)


def create_samples(
    args: argparse.Namespace, device: torch.device, seed: int
) -> tuple[BoardSamples | PieceSamples, dict[str, list[PhotoCrops]]]:
    """Returns the source of training batches and, for the piece model, the validation photos by set."""
    names = [name for name in list_piece_sets(args.assets) if name not in HELD_OUT_SETS] if args.assets else []
    assets = load_assets(args.assets, np.random.default_rng(seed), names)
    options = {"new_scene_count": max(args.batch // args.reuse, 1), "workers": args.workers, "seed": seed}
    if args.network == "piece":
        crop_sets = (
            load_crop_sets(args.photos, load_ensemble(SHIPPED_COLD_MODEL).small.to(device).eval())
            if args.photos
            else {}
        )
        validation = {name: crop_sets.pop(name) for name in VALIDATION_SETS if name in crop_sets}
        return PieceSamples(assets, list(crop_sets.values()), device, **options), validation
    photos = load_photo_sets(args.photos) if args.photos else []
    generate_scene = generate_robot_scene if args.network == "stance" else generate_board_scene
    return BoardSamples(generate_scene, assets, photos, device, **options), {}


def train_network(args: argparse.Namespace) -> None:
    """Trains until `args.steps` or `args.minutes`, reporting and saving every REPORT_SECONDS."""
    device = select_device()
    objective = build_objective(args)
    step, progress = restore_checkpoint(objective, args)
    samples, validation = create_samples(args, device, seed=args.seed + step)
    objective.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    muon, adam = build_optimisers(objective)
    torch.backends.cudnn.benchmark = True
    compute_loss = torch.compile(objective) if args.compile else objective

    history = []
    reported_at = time.monotonic()
    stepped_at = None
    validated_at = reported_at
    while progress < 1:
        loss, accuracy = compute_loss(samples.sample_batch(args.batch))
        objective.zero_grad()
        loss.backward()
        step += 1
        rate = args.rate * compute_rate_factor(step, progress)
        adam.param_groups[0]["lr"] = rate / 6
        adam.step()
        muon.step(rate)

        history.append(torch.stack([loss.detach(), accuracy]))
        now = time.monotonic()
        progress = step / args.steps if args.steps else progress + (now - (stepped_at or now)) / (60 * args.minutes)
        stepped_at = now
        if now - reported_at > REPORT_SECONDS or progress >= 1:
            mean_loss, mean_accuracy = torch.stack(history).mean(0).tolist()
            print(
                f"{progress:.0%}, step {step}: loss {mean_loss:.3f}, accuracy {mean_accuracy:.2%}, "
                f"{len(history) * args.batch / (now - reported_at):.0f} boards/s",
                flush=True,
            )
            if (
                isinstance(objective, PieceLoss)
                and validation
                and (now - validated_at > VALIDATION_SECONDS or progress >= 1)
            ):
                scores = [f"{name} {measure_accuracy(objective, photos):.1%}" for name, photos in validation.items()]
                print("validation:", ", ".join(scores), flush=True)
                validated_at = now
            history = []
            reported_at = now
            save_checkpoint(objective, args.checkpoint, step, progress)


def build_parser() -> argparse.ArgumentParser:
    """Returns the command line's parser."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=["small", "large", "piece", "stance"])
    parser.add_argument("checkpoint", type=Path, help=f"written every {REPORT_SECONDS} seconds")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=int)
    length.add_argument("--minutes", type=float)
    parser.add_argument("--assets", type=Path, help="directory of external meshes, textures and games")
    parser.add_argument("--photos", type=Path, help="directory of labelled photo sets to mix in")
    parser.add_argument("--from-shipped", action="store_true", help="start from the built-in weights")
    parser.add_argument("--imagenet-weights", type=Path, help="ResNet-18 safetensors; default: from Hugging Face")
    parser.add_argument("--batch", type=int, default=10)
    parser.add_argument("--reuse", type=int, default=5, help="how often a rendered scene is used")
    parser.add_argument("--rate", type=float, default=0.012, help="peak learning rate")
    parser.add_argument("--workers", type=int, default=max((os.cpu_count() or 1) - 3, 0), help="data loader processes")
    parser.add_argument("--compile", action="store_true", help="slower to start, then faster on a GPU")
    parser.add_argument("--seed", type=int, default=0)
    return parser


if __name__ == "__main__":
    train_network(build_parser().parse_args())
