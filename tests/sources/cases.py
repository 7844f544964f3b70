"""The right result for each file in tests/cases/exports, for commands and pages alike."""

from admin.data.export import stream_comments
from tests.helpers import CASES, json_lines

EXPORTS = CASES / "exports"
RUIN = "Those people ruin every town"

# Each file's comments, and what its summary must say.
IMPORTED = {
    "count_column.csv": ([{"comment": RUIN}], "comment from 'Message'"),
    "reddit_entities.jsonl": (
        [
            {
                "comment": "> they pay rent too\n\nThose people & their kids ruin the town",
                "link": "https://www.reddit.com/r/town/comments/zq/x/k1/",
            }
        ],
        "Skipped 1 row, at row 2: The post was removed.",
    ),
    "mastodon_html.jsonl": (
        [
            {
                "comment": "@piet @wren You're an idiot and so are your people.\n\n#town",
                "author": "orla",
            }
        ],
        "Mastodon statuses",
    ),
    "telegram_entities.jsonl": (
        [{"comment": RUIN}, {"comment": "Send them all home", "author": "Piet", "parent": RUIN}],
        "Telegram messages",
    ),
    "facebook_mojibake.jsonl": (
        [{"comment": "Café owners like José don’t belong here 😠", "author": "Zoë"}],
        "Facebook comments",
    ),
    "youtube_lines.json": (
        [{"comment": RUIN}, {"comment": "@orla My neighbours are lovely", "parent": RUIN}],
        "YouTube comments",
    ),
    "ytdlp.jsonl": (
        [{"comment": RUIN, "parent": ""}, {"comment": "Mine are lovely", "parent": RUIN}],
        "yt-dlp comments",
    ),
    "clean_comments.csv": ([{"source_id": f"10{n}"} for n in range(1, 5)], "Header: row 1."),
    "comments_id_point.csv": ([{"source_id": f"10{n}"} for n in range(1, 5)], "id from 'id'"),
    "comments_gb2312.csv": ([{"source_id": "1"}, {"source_id": "2"}], "Encoding: cp1252. If the"),
    "comments_utf8_one_bad_byte.csv": ([{}, {"comment": "José too"}], "Encoding: cp1252. If the"),
}
CHINESE = "这些人不应该住在我们的城市"
PAIRS = {"ytdlp.jsonl": 1, "pushshift_decimal_parent.jsonl": 3}
SAME_RATINGS = ("ratings_float.csv", "ratings_wide.csv", "ratings_gaps.csv")
CODES = ("low,medium,high", "non_hateful,hateful,none")
FIRST_CODED = [("low", "none"), ("low", "hateful")]


def queued(db, like=None):
    """The queue's rows or, with `like`, just the fields that those rows have."""
    rows = json_lines(stream_comments(db, "jsonl"))
    if like is None or len(like) != len(rows):
        return rows
    return [{key: row[key] for key in wanted} for row, wanted in zip(rows, like, strict=True)]
