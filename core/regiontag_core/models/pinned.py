"""The models, and the published files that they are built from."""

from dataclasses import replace

from regiontag_core.models.base import Model
from regiontag_core.models.fetching import Published

_DINOV2 = Published(
    name="DINOv2",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    file="model.safetensors",
    size=88_249_960,
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
_SIGLIP = Published(
    name="SigLIP 2",
    repository="google/siglip2-base-patch16-224",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    file="model.safetensors",
    size=1_500_800_904,
    sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
)
_SIGLIP_TOKENIZER = replace(
    _SIGLIP,
    file="tokenizer.json",
    size=34_363_039,
    sha256="cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
)
_SIGLIP_GRAPH = "regiontag_core.vision.siglip_graph"

DINOV2 = Model("dinov2-small", _DINOV2, "regiontag_core.vision.dinov2_graph:build", "3")
PICTURE_TOWER = Model("siglip2-pictures", _SIGLIP, f"{_SIGLIP_GRAPH}:build_picture_tower", "2")
TEXT_TOWER = Model("siglip2-text", _SIGLIP, f"{_SIGLIP_GRAPH}:build_text_tower", "1")
TOKEN_TABLE = Model("siglip2-tokens", _SIGLIP, f"{_SIGLIP_GRAPH}:build_token_table", "1")
TOKENIZER = Model("siglip2-tokenizer", _SIGLIP_TOKENIZER, f"{_SIGLIP_GRAPH}:build_tokenizer", "1")
#: All that it takes to embed a text.
TEXT_MODELS = (TEXT_TOWER, TOKEN_TABLE, TOKENIZER)
