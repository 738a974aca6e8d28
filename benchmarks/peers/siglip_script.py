"""`dinov2_script.py` with SigLIP 2's picture tower. It reads no text, which would only cost it time.

python siglip_script.py TAGS.csv FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import torch
from dinov2_script import main
from PIL import Image, ImageOps
from transformers import SiglipVisionModel

REPOSITORY = "google/siglip2-base-patch16-224"


def read(path: Path) -> np.ndarray:
    """The model's published preprocessing: the whole picture, squeezed to 224 pixels a side."""
    with Image.open(path) as image:
        image.draft("RGB", (224, 224))
        return np.asarray(
            ImageOps.exif_transpose(image).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)
        )


def load_model():
    model = SiglipVisionModel.from_pretrained(REPOSITORY).eval()
    return lambda pixels: model((torch.from_numpy(pixels) / 127.5 - 1).permute(0, 3, 1, 2)).pooler_output


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), load_model(), read)
