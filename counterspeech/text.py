"""Small facts about a piece of text, shared by screening, storage and training."""

import hashlib
import re
import unicodedata

from counterspeech.errors import UserError

MAX_CHARACTERS = 20_000


def is_blank(text: str) -> bool:
    return all(unicodedata.category(character)[0] in "CZ" for character in text)


def checked(text: str, what: str = "comment") -> str:
    """The text without surrounding space, if it is neither empty nor over the limit."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(
            f"The {what} has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}. Shorten it."
        )
    if is_blank(text):
        raise UserError(f"The {what} is empty.")
    return text.strip().encode(errors="replace").decode()


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)*", text.casefold().replace("’", "'"))


def letters(text: str) -> str:
    """What is left of a text after any platform's escaping, spacing and typography."""
    return "".join(filter(str.isalnum, text.casefold()))


def digest(text: str) -> str:
    """The same for texts that differ only in letter case or spacing."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:16]


def fraction(text: str) -> float:
    """A fixed, evenly spread number in [0, 1): a text's place in a split or a sample."""
    return int(digest(text), 16) / 16**16


def overlap(first: str, second: str) -> float:
    """The share of the two texts' distinct words that both use."""
    one, other = set(words(first)), set(words(second))
    return len(one & other) / len(one | other) if one and other else 0.0


def distinct(texts: list[str], n: int) -> float | None:
    """Distinct n-grams over all n-grams."""
    grams = [tuple(w[at : at + n]) for w in map(words, texts) for at in range(len(w) - n + 1)]
    return len(set(grams)) / len(grams) if grams else None


def as_text(text: str, limit: int) -> str:
    """A user's text for a prompt: at most `limit` bytes, with no chat control token left whole."""
    if len(text.encode()) > limit:
        text = text.encode()[:limit].decode(errors="ignore") + "…"
    return re.sub(r"<(?=[|｜<]|/?[\w-]+>)|\[(?=/?[A-Z_]+\])", r"\g<0> ", text)
