"""What a post says, as a reader would take it: the one preparation for models and word lists."""

import re
import unicodedata
from functools import cache

import emoji
import ftfy
from bs4 import BeautifulSoup
from confusable_homoglyphs import confusables

_HTML = re.compile(r"</?(?:p|br|a|span|div|b|i|u|em|strong|blockquote|img|li|code)\b[^<>]*>", re.I)
_QUOTED_LINE = re.compile(r"(?m)^[ \t]*>.*$")
_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\(\S*\)")
_ADDRESS = re.compile(r"https?://\S+|(?<![\w@])@\w[\w.@-]*")
_EMPHASIS = re.compile(r"\*{2,}|_{2,}|~~|\|\||`+")
_SPELLED_OUT = re.compile(r"(?<![\w'’])(?:[^\W\d_][ .*_-]){3,}[^\W\d_](?![\w'’])")
_STRETCHED = re.compile(r"([^\W\d_])\1{2,}")
_WORD = re.compile(r"\w+@\w+\.\w+|[\w@$]+")  # An email address is no disguise.
_LEET = str.maketrans("013457@$", "oieastas")
_QUANTITY_OR_NAME = re.compile(r"\$?\d+[a-z]{0,3}|[A-Z]\w*\d")


def prepared(text: str, keep_quotes: bool = False) -> str:
    """Plain words. Quoted lines are someone else's, so they go unless nothing else is left."""
    if _HTML.search(text):
        text = _from_html(text)
    if not text.isascii() or "&" in text:
        text = ftfy.fix_text(text, normalization="NFKC", unescape_html=True)
        text = emoji.replace_emoji(text, _emoji_name)
        text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")
    own = _QUOTED_LINE.sub("", text)
    if own.strip() and not keep_quotes:
        text = own
    text = _EMPHASIS.sub("", _ADDRESS.sub("", _MARKDOWN_LINK.sub(r"\1", text)))
    text = _WORD.sub(lambda word: _respelled(word[0]), text)
    text = _SPELLED_OUT.sub(_joined, text)
    return " ".join(_STRETCHED.sub(r"\1\1", text).split())


def _from_html(markup: str) -> str:
    page = BeautifulSoup(markup, "html.parser")
    for quote in page.find_all("blockquote"):
        quote.replace_with(f"\n> {' '.join(quote.get_text().split())}\n")
    for block in page.find_all(["p", "br", "div", "li"]):
        block.insert_after("\n")
    return page.get_text()


def _emoji_name(symbol: str, data: dict[str, str]) -> str:
    name = re.sub(r"_[a-z-]+_skin_tone", "", data["en"].strip(":"))
    return f" ({name.replace('_', ' ')}) "


def _respelled(word: str) -> str:
    if word.isascii() and word.isalpha():
        return word
    if not word.isascii() and re.search("[a-zA-Z]", word):
        word = "".join(map(_as_latin, word))
    respelled = word.translate(_LEET)
    disguised = len(word) > 3 and sum(map(str.isalpha, word)) > 1 and respelled.isalpha()
    return respelled if disguised and not _QUANTITY_OR_NAME.fullmatch(word) else word


@cache
def _as_latin(letter: str) -> str:
    """The Latin letter that one from another script stands in for, or else the letter itself."""
    found = confusables.is_confusable(letter, preferred_aliases=["latin"]) or []
    twins = (twin["c"] for entry in found for twin in entry["homoglyphs"])
    return next((twin for twin in twins if twin.isascii() and twin.isalpha()), letter)


def _joined(run: re.Match[str]) -> str:
    word = run[0][::2]
    # In "a f o o l" the first letter is the article, unless one stands before it already.
    has_article = run.string[: run.start()].lower().endswith(("an ", " a ", "the "))
    if run[0].startswith("a ") and not has_article and word[1] != word[2]:
        return f"a {word[1:]}"
    return word
