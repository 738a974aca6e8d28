"""The script that a capable user would write instead of regiontag: DINOv2-small and a neighbour vote.

    python dinov2_script.py TAGS.csv FOLDER

It needs torch, transformers and Pillow, and prints one JSON line for each photo in FOLDER.
"""

import csv
import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from transformers import Dinov2Model

BATCH, NEIGHBOURS, TAGS, TEMPERATURE = 16, 20, 5, 0.07
MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def load_model():
    """It takes (n, H, W, 3) bytes, and gives the class tokens."""
    model = Dinov2Model.from_pretrained("facebook/dinov2-small").eval()
    return lambda pixels: (
        model(((torch.from_numpy(pixels) / 255 - MEAN) / SPREAD).permute(0, 3, 1, 2)).pooler_output
    )


def read(path: Path) -> np.ndarray:
    """The model's published preprocessing: 256 pixels on the short side, then the central 224."""
    with Image.open(path) as image:
        image.draft("RGB", (256, 256))
        upright = ImageOps.exif_transpose(image).convert("RGB")
    return np.asarray(ImageOps.fit(upright, (256, 256), Image.Resampling.BICUBIC))[16:240, 16:240]


@torch.inference_mode()
def embed(model, read, paths: list[Path]) -> torch.Tensor:
    with ThreadPoolExecutor(os.cpu_count()) as readers:
        batches = (
            np.stack(list(readers.map(read, paths[at : at + BATCH]))) for at in range(0, len(paths), BATCH)
        )
        return torch.cat([torch.nn.functional.normalize(model(batch)) for batch in batches])


def main(table: Path, folder: Path, model, read) -> None:
    with table.open(newline="", encoding="utf-8") as rows:
        known = {table.parent / row["path"]: row["tags"].split("; ") for row in csv.DictReader(rows)}
    references = list(known)
    queries = sorted(
        path for path in folder.rglob("*") if path.suffix.lower() in Image.registered_extensions()
    )
    nearest = (embed(model, read, queries) @ embed(model, read, references).T).topk(
        min(NEIGHBOURS, len(references))
    )
    for path, cosines, rows in zip(queries, nearest.values, nearest.indices.tolist(), strict=True):
        votes: Counter[str] = Counter()
        for row, weight in zip(rows, (cosines / TEMPERATURE).softmax(0).tolist(), strict=True):
            votes.update({tag: weight for tag in known[references[row]] if tag})
        tags = [{"tag": tag, "score": score} for tag, score in votes.most_common(TAGS)]
        neighbours = [
            {"path": str(references[row]), "score": cosine}
            for row, cosine in zip(rows[:4], cosines[:4].tolist(), strict=True)
        ]
        print(json.dumps({"path": str(path), "tags": tags, "neighbours": neighbours}))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), load_model(), read)
