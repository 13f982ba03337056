"""Gist: a scene's layout, as the energy of Gabor filters in a coarse grid (Oliva and Torralba)."""

import functools

import numpy as np
from PIL import Image
from scipy import fft

# Three colour channels x 32 filters x 16 cells, as in the Wuhan paper.
SCALES = 4
ORIENTATIONS = 8
CELLS = 4
_SIDE = 96
_BORDER = 16
_PADDED = _SIDE + 2 * _BORDER
# Cycles a pixel at the finest scale; each further scale halves it.
_FINEST_FREQUENCY = 0.25


@functools.cache
def _filters() -> tuple[np.ndarray, ...]:
    """For each scale, its transfer functions on the part of the spectrum that they reach."""
    banks = []
    for scale in range(SCALES):
        # A coarse filter passes only low frequencies, so a smaller inverse transform gives the same energy.
        size = _PADDED >> min(scale, 2)
        frequencies = fft.fftfreq(size) * size / _PADDED
        down, across = np.meshgrid(frequencies, frequencies, indexing="ij")
        centre = _FINEST_FREQUENCY / 2**scale
        angles = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
        along = across * np.cos(angles) + down * np.sin(angles) - centre
        aside = down * np.cos(angles) - across * np.sin(angles)
        # Neighbouring filters cross at about half their height.
        bank = np.exp(-((along / (0.28 * centre)) ** 2 + (aside / (0.17 * centre)) ** 2) / 2)
        bank[:, 0, 0] = 0
        banks.append((bank * (size / _PADDED) ** 2).astype(np.float32))
    return tuple(banks)


def gist(image: Image.Image) -> np.ndarray:
    """1,536 values, ordered by channel, scale (fine first), orientation, cell row and cell column."""
    pixels = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float32).transpose(
        2, 0, 1
    )
    # Dividing by the contrast keeps exposure out of it; mirroring keeps opposite edges from meeting.
    pixels = (pixels - pixels.mean()) / (pixels.std() + 5)
    spectrum = fft.fft2(np.pad(pixels, ((0, 0), (_BORDER, _BORDER), (_BORDER, _BORDER)), "symmetric"))
    energies = []
    for bank in _filters():
        size = bank.shape[-1]
        kept = np.r_[: size // 2, -size // 2 : 0]
        border = _BORDER * size // _PADDED
        cell = _SIDE * size // _PADDED // CELLS
        response = np.abs(fft.ifft2(spectrum[:, None, kept[:, None], kept] * bank))
        inside = response[..., border:-border, border:-border]
        energies.append(inside.reshape(3, ORIENTATIONS, CELLS, cell, CELLS, cell).mean(axis=(3, 5)))
    return np.stack(energies, axis=1).ravel()
