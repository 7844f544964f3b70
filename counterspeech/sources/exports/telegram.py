"""Telegram Desktop's result.json, of one chat or of a whole account."""

from counterspeech.sources.exports.format import Exported, Format, Record, text_at

OWN_KEYS = ("from", "from_id", "actor_id", "date_unixtime", "text_entities")


def _recognises(record: Record) -> bool:
    return record.get("type") in ("message", "service") and any(key in record for key in OWN_KEYS)


def _text(record: Record) -> str:
    """Text with links or formatting is a list of strings and of {type, text} objects."""
    parts = record.get("text")
    if not isinstance(parts, list):
        return text_at(record, "text")
    return "".join(part if isinstance(part, str) else text_at(part, "text") for part in parts)


def _post(record: Record, chat: Record) -> Exported | None:
    if record.get("type") == "service":
        return None
    own, chat_id = text_at(record, "id"), text_at(chat, "id")
    # Only messages in supergroups and channels have addresses. They open for members.
    linked = text_at(chat, "type").endswith(("_supergroup", "_channel")) and chat_id and own
    answers_another_chat = bool(record.get("reply_to_peer_id"))
    return Exported(
        _text(record),
        id=own,
        parent_id="" if answers_another_chat else text_at(record, "reply_to_message_id"),
        chat_id=chat_id,
        author=text_at(record, "from") or text_at(record, "from_id"),
        author_id=text_at(record, "from_id"),
        link=f"https://t.me/c/{chat_id}/{own}" if linked else "",
        # `date` is in the exporting computer's zone, so it comes second.
        created_at=text_at(record, "date_unixtime") or text_at(record, "date"),
    )


MESSAGES = Format("Telegram messages", "text", _recognises, _post)
