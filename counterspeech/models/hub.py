"""Finding a base model's files, and the device to run it on."""

from pathlib import Path

from counterspeech.errors import UserError

MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]


def model_folder(name: str) -> Path:
    """A local folder as it is; a hub name from the cache, downloaded the first time only."""
    from huggingface_hub import constants, snapshot_download

    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        # A finished download is noted, so that later starts never wait for the network.
        note = Path(constants.HF_HOME) / "counterspeech" / "downloads" / name.replace("/", "--")
        if note.is_file() and (Path(note.read_text()) / "config.json").is_file():
            return Path(note.read_text())
        folder = snapshot_download(name, allow_patterns=MODEL_FILES, ignore_patterns=["*/*"])
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(str(folder))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"The model '{name}' is not a folder here and could not be downloaded: {reason} "
            "Check its name, the network and the free disk space."
        ) from error
    return Path(folder)


def weight_files(folder: Path) -> list[Path]:
    if files := sorted(folder.glob("model*.safetensors")):
        return files
    raise UserError(f"The model in {folder} has no safetensors weights.")


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
