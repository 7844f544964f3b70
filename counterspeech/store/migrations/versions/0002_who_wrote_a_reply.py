"""Who wrote an edit or an own reply, and when they last chose that wording."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("replies", sa.Column("person", sa.Text(), nullable=False, server_default=""))
    op.add_column("replies", sa.Column("chosen_at", sa.Float(), nullable=False, server_default="0"))
