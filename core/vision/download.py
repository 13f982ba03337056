"""Fetching pretrained models into our own cache."""

import io
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from streetsense.errors import ModelUnavailableError
from streetsense.folders import cache
from streetsense.progress import Progress, silent
from streetsense.vision.identity import REPOSITORY, REVISION

ENCODER_FILES = ("open_clip_config.json", "tokenizer.json", "open_clip_model.safetensors")


def hub_cache() -> Path:
    """Where downloads from the Hugging Face hub are kept."""
    return cache() / "hub"


def encoder_folder(*, progress: Progress = silent) -> Path:
    """The folder of the encoder's files. Only those that are missing are asked of the network."""

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False, "mininterval": 0.5})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total > 1e7:
                step = f"Downloading the image model, once: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB"
                progress(min(self.n / self.total, 1), step)

    for name in ENCODER_FILES:
        found = try_to_load_from_cache(REPOSITORY, name, cache_dir=hub_cache(), revision=REVISION)
        if not isinstance(found, str):
            progress(0, "Downloading the image model, once")
            try:
                found = hf_hub_download(
                    REPOSITORY, name, revision=REVISION, cache_dir=hub_cache(), tqdm_class=Bar
                )
            except (OSError, RuntimeError, httpx.HTTPError) as error:
                raise ModelUnavailableError(
                    f"The image model (600 MB) could not be downloaded from huggingface.co "
                    f"({type(error).__name__}). Check the connection and the free disk space and try again, "
                    f"or copy the folder {hub_cache()} from a computer that has it."
                ) from error
    return Path(str(found)).parent
