"""Pretrained networks, through their own libraries. No code that comes with a model is run."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dasf.read.images import open_image

# Sentences, or the paths of images, to a row each.
Network = Callable[[list[Any]], np.ndarray]

# Items that pass through a network together.
BATCH_SIZE = 32

# Encoders take 224 to 518 pixels a side, so an image may be decoded at no more than this.
IMAGE_SIDE = 520


def text_network(name: str, **hub: Any) -> Network:
    import torch
    from sentence_transformers import SentenceTransformer

    precision = {"dtype": torch.float32}
    model = SentenceTransformer(name, trust_remote_code=False, model_kwargs=precision, **hub)
    return lambda texts: model.encode(texts, batch_size=BATCH_SIZE, show_progress_bar=False)


def image_network(name: str, **hub: Any) -> Network:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    hub["trust_remote_code"] = False
    prepare = AutoImageProcessor.from_pretrained(name, **hub)
    model, loading = AutoModel.from_pretrained(
        name, dtype=torch.float32, output_loading_info=True, **hub
    )
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu").eval()
    # A classifier's checkpoint has no pooling layer, and would be given a random one.
    pools = not any("pooler" in key for key in loading["missing_keys"])

    def encode(images: list[Any]) -> np.ndarray:
        opened = (open_image(one, IMAGE_SIDE) if isinstance(one, Path) else one for one in images)
        pixels = torch.cat([prepare(one, return_tensors="pt")["pixel_values"] for one in opened])
        with torch.inference_mode():
            output = getattr(model, "get_image_features", model)(pixels.to(model.device))
        pooled = output.get("pooler_output") if pools else None
        vectors = output["last_hidden_state"][:, 0] if pooled is None else pooled
        return vectors.flatten(1).cpu().numpy()

    return encode


@contextmanager
def quietly() -> Iterator[None]:
    """Without the libraries' notes on retries and unused weights, which would bury an error."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def without_bars() -> Iterator[None]:
    from transformers.utils import logging as output

    shown = output.is_progress_bar_enabled()
    output.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            output.enable_progress_bar()
