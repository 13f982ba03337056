"""High dynamic range video as the ordinary picture that a photo of the same street would be.

The transfer functions are those of ITU-R BT.2100, and the brightness of white is that of BT.2408.
"""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

# The numbers by which a file names them (ITU-T H.273). iPhones film in HLG unless told not to.
PQ = 16
HLG = 18

_WHITE_NITS = 203
_HLG_PEAK_NITS = 1_000
_PQ_PEAK_NITS = 10_000
_HLG_SYSTEM_GAMMA = 1.2
_LUMINANCE_2020 = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
# ITU-R BT.2407, for linear light.
_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
# Light up to this share of white is kept as it is, and the highlights are pressed into the rest.
_KNEE = 0.5
# The sun and its glints may burn out.
_PEAK_PERCENTILE = 99.5
_LEVELS = 65_535


def tone_mapped(signal: np.ndarray, transfer: int) -> NDArray[np.uint8]:
    """An sRGB picture from 16-bit BT.2020 RGB under one of the two transfer functions."""
    light: np.ndarray = _linear_levels(transfer)[signal]
    if transfer == HLG:  # It records the scene's light, to which a display adds contrast.
        light *= cv2.transform(light, _LUMINANCE_2020)[..., None] ** (_HLG_SYSTEM_GAMMA - 1)
        light *= _HLG_PEAK_NITS / _WHITE_NITS
    light = cv2.transform(light, _TO_709)
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
    peak = max(1.0, float(np.percentile(brightest[::4, ::4], _PEAK_PERCENTILE)))
    # Reinhard's curve above the knee: it starts with a slope of 1, and takes the peak to white.
    above = brightest - _KNEE
    pressure = 1 / (1 - _KNEE) - 1 / (peak - _KNEE)
    light *= ((_KNEE + above / (1 + pressure * above)) / brightest)[..., None]
    return _srgb_levels()[(light.clip(0, 1) * _LEVELS).astype(np.uint16)]


@functools.cache
def _linear_levels(transfer: int) -> NDArray[np.float32]:
    """For each level: with HLG the scene's light from 0 to 1, and with PQ the light as a share of white."""
    signal = np.linspace(0, 1, _LEVELS + 1)
    if transfer == HLG:
        a = 0.17883277
        b = 0.28466892
        c = 0.55991073
        return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12).astype(np.float32)
    m1 = 0.1593017578125
    m2 = 78.84375
    c1 = 0.8359375
    c2 = 18.8515625
    c3 = 18.6875
    root = signal ** (1 / m2)
    nits = _PQ_PEAK_NITS * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
    return (nits / _WHITE_NITS).astype(np.float32)


@functools.cache
def _srgb_levels() -> NDArray[np.uint8]:
    light = np.linspace(0, 1, _LEVELS + 1)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.round(255 * signal).astype(np.uint8)
