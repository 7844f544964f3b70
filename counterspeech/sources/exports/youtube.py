"""YouTube's comments, from its Data API, youtube-comment-downloader and yt-dlp."""

from counterspeech.sources.exports.format import Exported, Format, Record, html_text, text_at


def _link(video: str, comment: str) -> str:
    return f"https://www.youtube.com/watch?v={video}&lc={comment}" if video and comment else ""


def _trimmed(text: str) -> str:
    """YouTube ends many comments with a zero-width mark."""
    return text.rstrip("\ufeff")


def _from_api(record: Record, around: Record) -> Exported:
    snippet, own = record.get("snippet"), text_at(record, "id")
    video = text_at(snippet, "videoId") or text_at(around, "snippet", "videoId")
    return Exported(
        _trimmed(text_at(snippet, "textOriginal") or html_text(text_at(snippet, "textDisplay"))),
        id=own,
        parent_id=text_at(snippet, "parentId"),
        author=text_at(snippet, "authorDisplayName"),
        author_id=text_at(snippet, "authorChannelId", "value"),
        link=_link(video, own),
        created_at=text_at(snippet, "publishedAt"),
    )


def _from_downloader(record: Record, around: Record) -> Exported:
    own = text_at(record, "cid")
    return Exported(
        _trimmed(text_at(record, "text")),
        id=own,
        parent_id=own.rpartition(".")[0],  # A reply's id is its parent's, a dot and its own.
        author=text_at(record, "author"),
        author_id=text_at(record, "channel"),
        created_at=text_at(record, "time_parsed"),  # `time` is "2 days ago".
    )


def _from_yt_dlp(record: Record, video: Record) -> Exported:
    own, parent = text_at(record, "id"), text_at(record, "parent")
    page = text_at(video, "webpage_url")
    return Exported(
        _trimmed(text_at(record, "text")),
        id=own,
        parent_id="" if parent == "root" else parent,
        author=text_at(record, "author"),
        author_id=text_at(record, "author_id"),
        # yt-dlp also reads other sites, whose comments have no known address of their own.
        link=f"{page}&lc={own}" if "youtube.com/watch?" in page else page,
        created_at=text_at(record, "timestamp"),
    )


def _is_from_api(record: Record) -> bool:
    snippet = record.get("snippet")
    return isinstance(snippet, dict) and ("textDisplay" in snippet or "textOriginal" in snippet)


def _is_from_downloader(record: Record) -> bool:
    return "cid" in record and "text" in record


def _is_from_yt_dlp(record: Record) -> bool:
    parent = text_at(record, "parent")
    is_reply = bool(parent) and text_at(record, "id").startswith(f"{parent}.")
    return "text" in record and (parent == "root" or is_reply)


API = Format("YouTube API comments", "text", _is_from_api, _from_api)
DOWNLOADER = Format("YouTube comments", "text", _is_from_downloader, _from_downloader, ("reply",))
YT_DLP = Format("yt-dlp comments", "text", _is_from_yt_dlp, _from_yt_dlp, ("parent",))
