"""Discord's messages, as DiscordChatExporter writes them and as Discord's API gives them."""

import re

from counterspeech.sources.exports.format import Exported, Format, Record, text_at

# Joins, pins and the like: by the exporter's names, and by the API's numbers.
NOTICES = frozenset(
    {"RecipientAdd", "RecipientRemove", "Call", "ChannelNameChange", "ChannelIconChange"}
    | {"ChannelPinnedMessage", "GuildMemberJoin", "ThreadCreated", *map(str, range(1, 19))}
)


def _recognises(record: Record) -> bool:
    return "content" in record and "timestamp" in record and bool(_name(record.get("author")))


def _name(user: object) -> str:
    return text_at(user, "name") or text_at(user, "username")


def _text(record: Record) -> str:
    """The API writes a mention as <@123> and a server's emoji as <:name:123>."""
    mentions = record.get("mentions")
    users = mentions if isinstance(mentions, list) else []
    names = {text_at(user, "id"): _name(user)[:100] for user in users}
    text = re.sub(r"<a?(:\w+:)\d+>", r"\1", text_at(record, "content"))
    return re.sub(r"<@!?(\d+)>", lambda found: f"@{names.get(found[1], found[1])}", text)


def _link(record: Record, around: Record) -> str:
    guild = text_at(around, "guild", "id") or text_at(record, "guild_id")
    channel = text_at(around, "channel", "id") or text_at(record, "channel_id")
    if not (guild and channel):
        return ""
    place = "@me" if guild == "0" else guild  # The exporter's id for direct messages.
    return f"https://discord.com/channels/{place}/{channel}/{text_at(record, 'id')}"


def _post(record: Record, around: Record) -> Exported | None:
    if text_at(record, "type") in NOTICES:
        return None
    return Exported(
        _text(record),
        id=text_at(record, "id"),
        parent_id=text_at(record, "reference", "messageId")
        or text_at(record, "message_reference", "message_id"),
        author=_name(record.get("author")),
        author_id=text_at(record, "author", "id"),
        link=_link(record, around),
        created_at=text_at(record, "timestamp"),
    )


MESSAGES = Format("Discord messages", "content", _recognises, _post)
