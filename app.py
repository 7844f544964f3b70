"""`python app.py` is `counterspeech serve`."""

import sys

from admin.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
