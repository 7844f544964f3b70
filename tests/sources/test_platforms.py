"""Each platform's export in its own wrapping. All names and addresses are invented."""

import json

import pytest
import zstandard

from admin.data.labelling import read_threads
from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices
from counterspeech.sources.posts import read_posts
from counterspeech.sources.tables import read_table

NOON = 1709294400
ISO = "2024-03-01T12:00:00Z"
HATE, REPLY = "They ruin it", "No <3 & why?"
ESCAPED = "No &lt;3 &amp; why?"


def listing(*things):
    return {"kind": "Listing", "data": {"children": [{"kind": k, "data": d} for k, d in things]}}


def reddit(id, parent, body, **more):
    known = {"author": "bo", "link_id": "t3_s", "created_utc": float(NOON)}
    return {"id": id, "parent_id": parent, "body": body, **known, **more}


def telegram(id, text, **more):
    known = {"type": "message", "from": "bo", "from_id": f"user{id}", "date_unixtime": str(NOON)}
    return {"id": id, "text": text, "date": "2024-03-01T13:00:00", **known, **more}


def discord(id, content, **more):
    author = {"id": "9", "name": "bo"}
    return {"id": id, "timestamp": ISO, "content": content, "author": author, **more}


def youtube(id, html, **more):
    snippet = {"textDisplay": html, "authorDisplayName": "bo", "publishedAt": ISO, **more}
    return {"kind": "youtube#comment", "id": id, "snippet": snippet}


def note(id, html, parent=None):
    known = {"type": "Note", "attributedTo": "https://m.example/users/bo", "published": ISO}
    post = {"id": id, "content": html, "inReplyTo": parent, "url": f"https://m.example/{id}"}
    return {"type": "Create", "object": known | post}


def status(id, html, **more):
    known = {"account": {"acct": "bo"}, "created_at": ISO, "url": f"https://m.example/{id}"}
    return {"id": id, "content": html, **known, **more}


def graph(id, message, **more):
    known = {"from": {"name": "bo", "id": "9"}, "created_time": "2024-03-01T12:00:00+0000"}
    return {"id": id, "message": message, "permalink_url": f"https://f.example/{id}"} | known | more


# Each holds a comment, and then bo's reply to it at noon, which has this link.
THREADS = {
    "reddit dump": (
        [reddit("a", "t3_s", HATE), reddit("b", "t1_a", ESCAPED)],
        "https://www.reddit.com/comments/s/_/b/",
    ),
    "reddit page": (
        [
            listing(("t3", {"id": "s", "title": "News", "selftext": "", "author": "cy"})),
            listing(
                (
                    "t1",
                    reddit(
                        "a", "t3_s", HATE, replies=listing(("t1", reddit("b", "t1_a", ESCAPED)))
                    ),
                ),
                ("more", {"id": "c", "parent_id": "t3_s", "children": ["c"]}),
            ),
        ],
        "https://www.reddit.com/comments/s/_/b/",
    ),
    "mastodon context": (
        {
            "ancestors": [status("7", "", reblog=status("1", f"<p>{HATE}</p>"))],
            "descendants": [status("2", f"<p>{ESCAPED}</p>", in_reply_to_id="1")],
        },
        "https://m.example/2",
    ),
    "mastodon archive": (
        {"orderedItems": [note("1", HATE), {"type": "Announce"}, note("2", ESCAPED, "1")]},
        "https://m.example/2",
    ),
    "telegram account": (
        {
            "chats": {
                "list": [
                    {
                        "id": 55,
                        "type": "public_supergroup",
                        "messages": [
                            {"id": 9, "type": "service", "actor_id": "user1", "text": ""},
                            telegram(1, HATE),
                            telegram(2, ["No <3 & ", {"text": "why?"}], reply_to_message_id=1),
                        ],
                    },
                    {"id": 56, "type": "personal_chat", "messages": [telegram(1, "Elsewhere")]},
                ]
            }
        },
        "https://t.me/c/55/2",
    ),
    "discord exporter": (
        {
            "guild": {"id": "5"},
            "channel": {"id": "6"},
            "messages": [
                discord("9", "Joined the server.", type="GuildMemberJoin"),
                discord("1", HATE, type="Default"),
                discord("2", REPLY, type="Reply", reference={"messageId": "1"}),
            ],
        },
        "https://discord.com/channels/5/6/2",
    ),
    "youtube api": (
        {
            "items": [
                {
                    "snippet": {"videoId": "v", "topLevelComment": youtube("a", HATE)},
                    "replies": {"comments": [youtube("a.b", f"<b>{ESCAPED}</b>", parentId="a")]},
                }
            ]
        },
        "https://www.youtube.com/watch?v=v&lc=a.b",
    ),
    "yt-dlp info": (
        {
            "id": "v",
            "webpage_url": "https://www.youtube.com/watch?v=v",
            "formats": [{"url": "x"}] * 3,
            "comments": [
                {"id": "a", "parent": "root", "text": HATE},
                {"id": "b", "parent": "a", "text": REPLY, "author": "bo", "timestamp": NOON},
            ],
        },
        "https://www.youtube.com/watch?v=v&lc=b",
    ),
    "facebook graph": (
        {"data": [graph("1", HATE, comments={"data": [graph("2", REPLY)]})], "paging": {}},
        "https://f.example/2",
    ),
    "plain records": (
        {
            "message": "ok",
            "data": [
                {"id": 1.0, "text": HATE, "parent": None},
                {"id": 2, "text": REPLY, "parent": 1, "user": "bo", "date": ISO, "url": "u"},
            ],
        },
        "u",
    ),
}


def table_of(path, content, **choices):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return read_table(path, ["comment"], choices=Choices(**choices))


@pytest.mark.parametrize("name", THREADS)
def test_a_reply_has_its_text_author_parent_time_and_link(tmp_path, name):
    content, link = THREADS[name]
    posts = read_posts(table_of(tmp_path / "t.json", content))
    (comment,), (reply,) = ([p for p in posts if p.text == text] for text in (HATE, REPLY))
    assert (reply.parent, reply.parent_id) == (HATE, comment.id)
    assert (reply.author.split("@")[0], reply.created_at, reply.link) == ("bo", NOON, link)


DUMP = THREADS["reddit dump"][0]
LINES = "".join(f"{json.dumps(record)}\n" for record in DUMP).encode()


def long_window(data):
    """As Pushshift's dumps are compressed."""
    options = zstandard.ZstdCompressionParameters(window_log=31, hash_log=10, chain_log=10)
    frame = zstandard.ZstdCompressor(compression_params=options).compressobj()
    return frame.compress(data) + frame.flush()


@pytest.mark.parametrize("suffix", [".json", ".jsonl", ".ndjson", ".ndjson.zst"])
@pytest.mark.parametrize(
    "content",
    [
        LINES,
        json.dumps(DUMP).encode(),
        json.dumps({"data": DUMP}, indent=1).encode(),
        "".join(json.dumps({"data": [record]}, indent=1) for record in DUMP).encode(),
    ],
    ids=["lines", "array", "object", "pages"],
)
def test_any_shape_under_any_name(tmp_path, suffix, content):
    if suffix.endswith(".zst"):
        content = long_window(content[:50]) + zstandard.compress(content[50:])
    posts = read_posts(table_of(tmp_path / f"t{suffix}", content))
    assert [post.text for post in posts] == [HATE, REPLY]


def test_a_dump_that_is_cut_off_is_refused(tmp_path):
    with pytest.raises(UserError, match="cut off"):
        table_of(tmp_path / "t.zst", zstandard.compress(LINES) + zstandard.compress(LINES)[:-4])


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([reddit("a", "t3_s", "&amp;lt; stays")], "&lt; stays"),
        ([{"id": "s", "title": "A &amp; B", "selftext": "C"}], "A & B\n\nC"),
        ([status("1", "<p>a<br>b</p><p>c</p>", spoiler_text="<3")], "<3\n\na\nb\n\nc"),
        ([discord("1", "<@7> <:sad:8>", mentions=[{"id": "7", "username": "cy"}])], "@cy :sad:"),
        ([telegram(1, "<b> &amp;")], "<b> &amp;"),
        ({"comments_v2": [{"data": [{"comment": {"timestamp": 1, "comment": "CafÃ©"}}]}]}, "Café"),
        ({"messages": [{"sender_name": "bo", "timestamp_ms": 1, "content": "CafÃ©"}]}, "Café"),
        ([{"timestamp": 1, "comment": "Café", "author": "bo"}], "Café"),
        ([{"timestamp": 1, "comment": "CafÃ©", "title": "Bo replied."}], "Café"),
        ([{"body": "<b> &amp; CafÃ©"}], "<b> &amp; CafÃ©"),
        ({"comment": "Ours", "raw": status("1", "Theirs"), "tags": [{"text": "a"}]}, "Ours"),
    ],
)
def test_markup_is_undone_only_where_the_format_has_it(tmp_path, content, text):
    assert [post.text for post in read_posts(table_of(tmp_path / "t.json", content))] == [text]


def test_verbatim_overrules_the_format(tmp_path):
    assert read_posts(table_of(tmp_path / "t.json", DUMP, verbatim=True))[1].text == ESCAPED


def test_entries_that_are_not_posts_are_counted(tmp_path):
    for name in ("reddit page", "mastodon archive", "telegram account", "discord exporter"):
        summary = table_of(tmp_path / "t.json", THREADS[name][0]).summary
        assert "Skipped 1 row" in str(summary), name


def test_two_people_who_show_one_name_are_two_authors(tmp_path):
    chat = [telegram(1, HATE), telegram(2, REPLY, reply_to_message_id=1)]
    rows = read_threads(table_of(tmp_path / "t.json", chat))
    assert [row["author"] for row in rows] == ["user1", "user2"]
