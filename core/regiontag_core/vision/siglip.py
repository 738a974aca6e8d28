"""Runs SigLIP 2, which embeds a picture and a text near each other if the text describes it."""

import functools
from typing import Any

import numpy as np

from regiontag_core.models.pinned import PICTURE_TOWER, TEXT_TOWER, TOKEN_TABLE, TOKENIZER
from regiontag_core.models.runtime import session
from regiontag_core.vision.embedding_vectors import to_unit
from regiontag_core.vision.picture import cut_patches

WIDTH, PATCH, SIDE = 768, 16, 224
#: A text is cut or padded to so many tokens, of which the last before the padding marks its end.
TEXT_TOKENS, _END = 64, 1
TOKEN_ROW = np.dtype([("scale", "<f4"), ("vector", "i1", WIDTH)])


def embed_picture(pixels: np.ndarray) -> np.ndarray:
    """(768,) of length 1, for (224, 224, 3) uint8: the whole picture, squeezed."""
    patches = cut_patches(pixels, PATCH).reshape(1, -1, 3 * PATCH**2)
    return to_unit(session(PICTURE_TOWER).run(None, {"patches": patches})[0].ravel())


def embed_text(text: str) -> np.ndarray:
    """(768,) of length 1."""
    tokenizer, table = _reading()
    ids = [*tokenizer.encode(text.lower(), add_special_tokens=False).ids[: TEXT_TOKENS - 1], _END]
    rows = table[np.pad(ids, (0, TEXT_TOKENS - len(ids)))]
    tokens = rows["vector"] * rows["scale"][:, None]
    return to_unit(session(TEXT_TOWER).run(None, {"tokens": tokens[None]})[0].ravel())


@functools.cache
def _reading() -> tuple[Any, np.ndarray]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(TOKENIZER.file()))
    tokenizer.padding = None
    return tokenizer.compile(), np.memmap(TOKEN_TABLE.file(), TOKEN_ROW, "r")
