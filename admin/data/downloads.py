"""The paper's own corpora, fetched from their authors at pinned addresses."""

import ast
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx

from admin.data.corpora import new_corpus_path, read_corpus, save_corpus
from admin.progress import Progress
from counterspeech.errors import UserError
from counterspeech.files import replacing, sha256
from counterspeech.settings import Settings
from counterspeech.sources.choices import Choices
from counterspeech.sources.limits import MAX_BYTES
from counterspeech.sources.tables import Row, read_rows, read_table

GITHUB = "https://raw.githubusercontent.com"
_BENCHMARK = (
    f"{GITHUB}/jing-qian/A-Benchmark-Dataset-for-Learning-to-Intervene-in-Online-Hate-Speech"
    "/75af629fba2d13e06c207c3bfffb4db6304ff835/data"
)
_CONAN = f"{GITHUB}/marcoguerini/CONAN/627faf12d73ee75291d0c99a1dffd54c811a93cb"


def _benchmark(path: Path) -> list[Row]:
    """A row is a conversation of numbered lines, the positions of its hate, and replies to that."""
    fields, pairs = ["text", "hate_speech_idx", "response"], []
    for number, row in read_table(path, fields).numbered(fields):
        if "n/a" in (row["hate_speech_idx"].strip(), row["response"].strip()):
            continue
        _, *parts = re.split(r"(?m)^(\d+)\.[ \t]+", row["text"])
        posts: dict[int, str] = {}
        for place, text in zip(parts[::2], parts[1::2], strict=True):
            if int(place) == len(posts) + 1:
                posts[int(place)] = text
            elif posts:  # A numbered list inside a post.
                posts[len(posts)] += f"{place}. {text}"
        try:
            places, replies = (ast.literal_eval(row[field].strip()) for field in fields[1:])
            comments = [posts[place].strip() for place in places if place in posts]
        except (ValueError, SyntaxError, TypeError) as error:
            raise UserError(f"{path.name}, row {number}: expected two lists, or n/a.") from error
        thread = str(number)
        pairs += [
            {"comment": c, "reply": str(r), "thread_id": thread} for c in comments for r in replies
        ]
    return pairs


def _conan(path: Path) -> list[Row]:
    rows = read_rows(path, ["cn_id", "comment", "reply"])
    return [
        {"comment": r["comment"], "reply": r["reply"]} for r in rows if r["cn_id"].startswith("EN")
    ]


def _reeco(path: Path) -> list[Row]:
    mapping = {"comment": "grandContent", "reply": "parentContent", "reentry": "3_category"}
    return read_corpus(path, Choices(mapping), codes=("non_hateful", "hateful", "none"))


@dataclass(frozen=True)
class Source:
    url: str
    terms: str
    read: Callable[[Path], list[Row]] | None
    """None where the columns are unknown to us, so that the user maps them."""
    sha256: str | None = None


SOURCES = {
    "benchmark-reddit": Source(
        f"{_BENCHMARK}/reddit.csv", "Qian et al. 2019. CC BY-NC 4.0.", _benchmark
    ),
    "benchmark-gab": Source(f"{_BENCHMARK}/gab.csv", "Qian et al. 2019. CC BY-NC 4.0.", _benchmark),
    "conan": Source(
        f"{_CONAN}/CONAN/CONAN.csv",
        "Chung et al. 2019. Research use, no redistribution.",
        _conan,
        "47233ab1370de9cfa87d0d68c893e7a60388cb582a422f721a56fc63a3460157",
    ),
    "multiconan": Source(
        f"{_CONAN}/Multitarget-CONAN/Multitarget-CONAN.csv",
        "Fanton et al. 2021. Research use, no redistribution.",
        read_corpus,
        "1ab624c9e74ac4ef4f4913991802f7305b4a0bad21b8693e4d61ce22c874da26",
    ),
    "reeco": Source(
        f"{GITHUB}/oliveeeee25/counterspeech_effectiveness_hater_reentry"
        "/f89381100828f28d1fe495722659fe94064f0935/hater_behavior_counterspeech.csv",
        "Song et al. 2025. No licence stated.",
        _reeco,
    ),
    "incivility": Source(
        f"{GITHUB}/xinchenyu/incivility/219ad8083bfc090d4b3322fe0c99fa3d1d4293a9/data.csv",
        "Yu et al. 2024. No licence stated.",
        None,
    ),
}


def source_named(name: str) -> Source:
    if name not in SOURCES:
        raise UserError(f"There is no download named '{name}'. There are: {', '.join(SOURCES)}.")
    return SOURCES[name]


def _fetch(source: Source, target: Path, progress: Progress) -> None:
    try:
        with httpx.stream("GET", source.url, follow_redirects=True, timeout=60) as response:
            response.raise_for_status()
            total = int(response.headers.get("content-length", 0))
            with target.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise UserError(f"The download is over {MAX_BYTES // 10**6} MB.")
                    progress("Downloading", response.num_bytes_downloaded, total)
    except httpx.HTTPError as error:
        raise UserError(f"The download failed, and nothing was kept: {error}") from error
    if source.sha256 and sha256(target) != source.sha256:
        raise UserError("The download does not match its checksum, and was not kept.")


def download(settings: Settings, name: str, source: Source, progress: Progress) -> str:
    corpus = new_corpus_path(settings, name)
    if source.read is None:
        with replacing(corpus.with_suffix(".csv")) as draft:
            _fetch(source, draft, progress)
        return (
            f"Saved {corpus.with_suffix('.csv')}. Import it as a table, "
            "and say which column is which."
        )
    with tempfile.TemporaryDirectory() as scratch:
        _fetch(source, file := Path(scratch) / f"{name}.csv", progress)
        return save_corpus(settings, name, source.read(file))
