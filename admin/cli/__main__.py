"""For `accelerate launch -m admin.cli train …`."""

from admin.cli import main

main()
