"""What starts as a TIFF: a picture that Pillow reads, one that it does not, or a camera's RAW file."""

import math
from typing import BinaryIO

import numpy as np
import tifffile

from regiontag_core.media.pillow_formats import read_other
from regiontag_core.media.raster import Box, Raster, array_raster, check_memory, check_size
from regiontag_core.media.raw import read_raw

_SENSOR_DATA = (tifffile.PHOTOMETRIC.CFA, tifffile.PHOTOMETRIC.LINEAR_RAW)


def read_tiff(stream: BinaryIO, box: Box | None) -> Raster:
    """Decodes the first page, or a RAW file's preview."""
    with tifffile.TiffFile(stream, name="picture") as tiff:
        page = tiff.pages.first
        stream.seek(0)
        if _is_raw(page):
            return read_raw(stream, box)
        check_size((page.imagewidth, page.imagelength), "TIFF")
        if page.is_tiled:  # A tile is unpacked whole, and may be far larger than the picture.
            check_memory(math.prod(page.chunks) * page.bitspersample // 8)
        if _is_beyond_pillow(page):
            return _read_samples(page, tiff.filehandle.size)
        # libtiff holds the whole file and one unpacked strip, beside Pillow's four bytes a pixel.
        unpacking = (
            tiff.filehandle.size + page.nbytes // len(page.dataoffsets) if page.compression != 1 else 0
        )
        copies = 1 if page.tags.valueof("Orientation", 1) == 1 else 2
        check_memory(unpacking + 4 * copies * page.imagewidth * page.imagelength)
    stream.seek(0)
    return read_other(stream, "TIFF")


def _is_raw(page: tifffile.TiffPage) -> bool:
    """A camera's first page is sensor data, a thumbnail, or no picture at all."""
    if "DNGVersion" in page.tags or page.photometric in _SENSOR_DATA:
        return True
    return "Make" in page.tags and (page.is_reduced or not page.imagewidth)


def _is_beyond_pillow(page: tifffile.TiffPage) -> bool:
    """Pillow reads several channels only as unsigned integers: RGB of up to 16 bits, and grey of 8."""
    if page.photometric == tifffile.PHOTOMETRIC.RGB:
        planes = page.planarconfig == tifffile.PLANARCONFIG.SEPARATE
        return page.sampleformat != tifffile.SAMPLEFORMAT.UINT or page.bitspersample > (8 if planes else 16)
    if page.photometric == tifffile.PHOTOMETRIC.MINISBLACK:
        odd_float = page.sampleformat == tifffile.SAMPLEFORMAT.IEEEFP and page.bitspersample != 32
        return odd_float or (page.samplesperpixel > 1 and page.bitspersample > 8)
    return False


def _read_samples(page: tifffile.TiffPage, file_size: int) -> Raster:
    check_memory(file_size + page.nbytes + page.nbytes // len(page.dataoffsets))
    samples = page.asarray(maxworkers=1)
    raster = array_raster(np.moveaxis(samples, 0, -1) if page.axes.startswith("S") else samples)
    raster.profile = page.iccprofile
    if (orientation := page.tags.valueof("Orientation")) in range(1, 9):
        raster.orientation = int(orientation)
    return raster
