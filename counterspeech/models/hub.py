"""Finding a base model's files, and the device to run it on."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.progress import progress_bar

MODEL_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"],
    # Mistral's repositories hold their weights a second time, as "consolidated".
    "ignore_patterns": ["*/*", "consolidated*"],
}
VOCABULARIES = ("tokenizer.json", "*.model", "vocab.*")


def model_folder(name: str) -> Path:
    """A local folder as it is; a hub name from the cache, downloaded the first time only."""
    from huggingface_hub import constants, snapshot_download

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    # A finished download is noted, so that later starts never wait for the network.
    note = Path(constants.HF_HOME) / "counterspeech" / "downloads" / name.replace("/", "--")
    with suppress(OSError, ValueError):
        if _usable(folder := Path(note.read_text())):
            return folder
    try:
        folder = _download(name)
        with replacing(note) as draft:
            draft.write_text(str(folder))
    except Exception as error:
        # Another program may have filled the cache. That is not noted, since it may lack a file.
        with suppress(OSError, ValueError):
            folder = Path(snapshot_download(name, local_files_only=True, **MODEL_FILES))
            if _usable(folder):
                return folder
        raise UserError(_explained(name, error)) from error
    return folder


def _usable(folder: Path) -> bool:
    index, weights = folder / "model.safetensors.index.json", {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    vocabulary = any(path.is_file() for kind in VOCABULARIES for path in folder.glob(kind))
    return vocabulary and all((folder / name).is_file() for name in ("config.json", *weights))


def _download(name: str) -> Path:
    """Fetch what is missing. Unlike `snapshot_download` alone, it fails if the hub is away."""
    from huggingface_hub import snapshot_download

    files = snapshot_download(name, dry_run=True, **MODEL_FILES)
    if missing := [file for file in files if file.will_download]:
        total = sum(file.file_size for file in missing)
        with progress_bar(f"Downloading {name}", total) as advance:
            for file in sorted(missing, key=lambda file: file.filename):
                _download_file(name, file, advance)
    return Path(snapshot_download(name, **MODEL_FILES))


def _download_file(name: str, file: Any, advance: Callable[[int], object]) -> None:
    from huggingface_hub import hf_hub_download

    counted = 0

    def reach(done: int) -> None:
        nonlocal counted
        new = max(0, min(done, file.file_size) - counted)
        counted += new
        advance(new)

    class Counter(tqdm):
        """Takes the place of the hub's own bars, of which one file can have several."""

        def __init__(self, initial: int = 0, **_: Any) -> None:
            super().__init__(initial=initial, disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += int(n or 0)
            reach(self.n)

    counter: Any = Counter
    hf_hub_download(name, file.filename, revision=file.commit_hash, tqdm_class=counter)
    reach(file.file_size)


def _explained(name: str, error: BaseException) -> str:
    from huggingface_hub.errors import DryRunError, GatedRepoError, RepositoryNotFoundError

    while isinstance(error, DryRunError) and error.__cause__:
        error = error.__cause__
    log_in = "log in with `hf auth login`, or set HF_TOKEN."
    if isinstance(error, GatedRepoError):
        return (
            f"The model '{name}' is gated. Accept its terms on its Hugging Face page, then {log_in}"
        )
    if isinstance(error, RepositoryNotFoundError):
        return (
            f"The model '{name}' is neither a folder here nor a public model. Check its name. "
            f"If it is private, {log_in}"
        )
    reason = str(error).strip().partition("\n")[0].rstrip(".")
    return (
        f"The model '{name}' is not a folder here and could not be downloaded: {reason}. "
        "Check its name, the network and the free disk space."
    )


def weight_files(folder: Path) -> list[Path]:
    if files := sorted(folder.glob("model*.safetensors")):
        return files
    raise UserError(f"The model in {folder} has no safetensors weights.")


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
