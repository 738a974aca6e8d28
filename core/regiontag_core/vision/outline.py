"""A picture's size and thumbnail, which are stored with its keypoints."""

import cv2
import numpy as np

from regiontag_core.arrays import Arrays
from regiontag_core.vision.picture import Picture

THUMBNAIL = 48


def outline(picture: Picture) -> Arrays:
    """The `size` (width, height) of the picture's pixels and an RGB `thumbnail`."""
    size = np.array(picture.rgb.shape[1::-1], np.int32)
    width, height = np.maximum(np.rint(size * min(1, THUMBNAIL / size.max())), 1).astype(int)
    # `Picture.reduced` trims odd rows as it halves, which would shift the thumbnail against the keypoints.
    pixels = picture.rgb
    while min(pixels.shape[0] / height, pixels.shape[1] / width) >= 8:
        pixels = cv2.resize(
            pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR
        )
    return {"size": size, "thumbnail": cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)}
