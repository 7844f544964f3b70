"""A file's bytes as text, with the encoding named."""

import io
from pathlib import Path

from bs4.dammit import UnicodeDammit

from counterspeech.errors import UserError
from counterspeech.sources.limits import MAX_BYTES, check_size
from counterspeech.sources.summary import Summary, counted

# Pushshift's dumps are compressed with `--long=31`.
ZSTD_WINDOW_BYTES = 2**31
# Zstandard unfolds up to 32,000 times, so a step this small adds at most 33 MB.
ZSTD_STEP_BYTES = 1024


def read_text(path: Path, encoding: str | None, summary: Summary) -> str:
    data = _unpacked(path) if path.suffix.lower() == ".zst" else path.read_bytes()
    if not data:
        raise UserError(f"{path.name} is empty.")
    if encoding:
        try:
            text = data.decode(encoding, errors="replace").removeprefix("\ufeff")
        except (LookupError, ValueError):
            raise UserError(
                f"'{encoding[:40]}' is not a text encoding. Try utf-8, cp1252 or gb18030."
            ) from None
    else:
        # By its byte order mark, or else as UTF-8, or else as Windows text. A statistical guess
        # would misread some short UTF-8 files.
        decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    summary.layout.append(
        f"Encoding: {encoding}. If the text looks wrong, choose another with --encoding."
    )
    if lost := text.count("\ufffd"):
        summary.notes.append(f"The text has {counted(lost, 'unreadable character')}, shown as �.")
    return text


def _unpacked(path: Path) -> bytes:
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=ZSTD_WINDOW_BYTES)
    frame, unpacked = decompressor.decompressobj(), io.BytesIO()
    # Frame by frame, because the library's stream reader takes a cut-off file for a whole one.
    with path.open("rb") as file:
        try:
            while packed := (frame.eof and frame.unused_data) or file.read(ZSTD_STEP_BYTES):
                if frame.eof:
                    frame = decompressor.decompressobj()
                unpacked.write(frame.decompress(packed))
                check_size(path.name, unpacked.tell(), MAX_BYTES, " once unpacked")
        except zstandard.ZstdError as error:
            raise UserError(f"{path.name} is not a readable zst file ({error}).") from error
    if not frame.eof:
        raise UserError(f"{path.name} is cut off before its end. Download it again.")
    return unpacked.getvalue()
