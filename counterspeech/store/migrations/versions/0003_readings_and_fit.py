"""What the detector found in each comment, a decision's reason, and a reply's fit."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("language", "kind", "target"):
        op.add_column("comments", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("comments", sa.Column("chances", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column(
        "comments", sa.Column("reading", sa.Text(), nullable=False, server_default="none")
    )
    op.add_column("comments", sa.Column("tier", sa.Integer(), nullable=False, server_default="1"))
    op.drop_index("comments_by_age", "comments")
    op.drop_index("comments_by_severity", "comments")
    op.create_index("comments_by_age", "comments", ["state", "tier", "id"])
    op.create_index("comments_by_severity", "comments", ["state", "tier", "severity"])
    op.create_index("comments_by_reading", "comments", ["state", "reading", "severity"])
    op.add_column("decisions", sa.Column("reason", sa.Text(), nullable=False, server_default=""))
    op.add_column(
        "decisions", sa.Column("in_bulk", sa.Boolean(), nullable=False, server_default="0")
    )
    op.add_column("replies", sa.Column("criteria", sa.JSON(), nullable=False, server_default="{}"))
