"""The published model's vectors, in float32: `python siglip_float32.py ASKED.json RESULT.npz`.

ASKED has `paths` and `texts`.
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
from dinov2_script import embed
from siglip_script import REPOSITORY, load_model, read
from transformers import AutoTokenizer, SiglipTextModel

if __name__ == "__main__":
    asked = json.loads(Path(sys.argv[1]).read_text())
    tower, tokenizer = (
        SiglipTextModel.from_pretrained(REPOSITORY).eval(),
        AutoTokenizer.from_pretrained(REPOSITORY),
    )
    lowered = [text.lower() for text in asked["texts"]]
    ids = tokenizer(
        lowered, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    ).input_ids
    with torch.inference_mode():
        texts = torch.cat([tower(some).pooler_output for some in ids.split(50)])
    np.savez(sys.argv[2], pictures=embed(load_model(), read, list(map(Path, asked["paths"]))), texts=texts)
