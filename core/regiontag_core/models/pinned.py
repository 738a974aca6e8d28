"""The models that cues use."""

from regiontag_core.models.base import Model

DINOV2 = Model(
    name="DINOv2",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    builder="regiontag_core.vision.dinov2_graph",
    recipe=2,
)
