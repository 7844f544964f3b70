"""A checkpoint in int8. It is converted once, and from then on read from the disk."""

import mmap
import re
import shutil
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from huggingface_hub import constants
from safetensors import safe_open

from counterspeech.files import replacing
from counterspeech.models.hub import weight_files
from counterspeech.models.int8.matrix import packed
from counterspeech.models.progress import progress_bar
from counterspeech.text import digest

FORMAT = "int8-v3"
COPY_SHARE = 0.6
"""The copy's size, roughly, as a share of a 16-bit checkpoint's."""
EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"


def _sources(folder: Path) -> dict[str, tuple[Any, str]]:
    """For each tensor's name, the shard that holds it and its key there."""
    shards = [safe_open(path, "pt", backend="pread") for path in weight_files(folder)]
    sources = {key: (shard, key) for shard in shards for key in shard.keys()}  # noqa: SIM118
    if EMBEDDING in sources:
        sources.setdefault(HEAD, sources[EMBEDDING])  # A tied head is not saved.
    return sources


def original_head(folder: Path) -> torch.Tensor:
    shard, key = _sources(folder)[HEAD]
    return shard.get_tensor(key).float()


def _convert(folder: Path, linear: Collection[str], transposed: bool, target: Path) -> None:
    """Layer by layer, so that the checkpoint never has to fit in memory."""
    sources = _sources(folder)
    files = defaultdict(list)
    for name in sources:
        if name in linear or not transposed:
            layer = re.search(r"\.(\d+)\.", name)
            files[layer[1] if layer else name].append(name)

    def converted(name: str) -> Any:
        shard, key = sources[name]
        weight = shard.get_tensor(key)
        if name in linear:
            return packed(weight.T if transposed else weight)
        return weight if name == EMBEDDING else weight.float()

    size = sum(path.stat().st_size for path in weight_files(folder))
    if shutil.disk_usage(target).free < COPY_SHARE * size:
        needed = f"{COPY_SHARE * size / 1e9:.1f} GB"
        raise ValueError(f"its int8 copy needs {needed} on the disk of {constants.HF_HOME}.")
    with progress_bar("Converting the model to int8", size) as advance:
        for file, names in files.items():
            # Unlike safetensors, torch's format aligns each tensor to a cache line.
            torch.save({name: converted(name) for name in names}, target / f"{file}.pt")
            advance(size // len(files))


def _in_own_memory(saved: dict[str, Any]) -> dict[str, Any]:
    """The system drops a mapped file's idle pages, and the next request would wait for the disk."""
    matrices = {name: parts for name, parts in saved.items() if isinstance(parts, tuple)}
    if not matrices:
        return saved
    sizes = [part.nbytes for parts in matrices.values() for part in parts]
    memory = mmap.mmap(-1, sum(sizes), access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # Only Linux has huge pages to ask for.
        memory.madvise(mmap.MADV_HUGEPAGE)
    places = iter(torch.frombuffer(memory, dtype=torch.uint8).split(sizes))
    return {
        name: tuple(next(places).view(p.dtype).view(p.shape).copy_(p) for p in value)
        if name in matrices
        else value.clone()
        for name, value in saved.items()
    }


def load_weights(
    folder: Path, linear: Collection[str], transposed: bool = False, mapped: bool = True
) -> dict[str, Any]:
    """Each tensor by its name. Those in `linear` are packed; `transposed` gives only them."""
    stamps = [(p.resolve(), p.stat().st_size, p.stat().st_mtime_ns) for p in weight_files(folder)]
    name = f"{FORMAT}-{digest(str(stamps))}{'-transposed' * transposed}"
    target = Path(constants.HF_HOME) / "counterspeech" / name
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        # The app and a job may start together.
        with FileLock(target.with_suffix(".lock")):
            if not target.is_dir():
                with replacing(target) as draft:
                    draft.mkdir()
                    _convert(folder, linear, transposed, draft)
    weights: dict[str, Any] = {}
    for path in target.glob("*.pt"):
        try:
            saved = torch.load(path, mmap=True, weights_only=True)
        except (RuntimeError, OSError) as error:
            raise ValueError(f"its int8 copy is damaged. Delete {target}.") from error
        weights |= saved if mapped else _in_own_memory(saved)
    return weights
