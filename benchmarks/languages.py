"""Whether the top reply to a German, Spanish or French comment is in that language.

The app's own identifier decides, so each reply is printed too, for a reader to check.

python -m benchmarks.languages [--comments 20]
"""

import argparse
import random

from benchmarks.harness.held_out import held_out
from counterspeech.drafting.options import Options
from counterspeech.drafting.screening import in_another_language
from counterspeech.drafting.suggest import Suggester
from counterspeech.settings import load_settings


def main(comments):
    suggester = Suggester.open(load_settings())
    hate = [row for row in held_out("comments") if row["kind"] == "hate"]
    for language in ("de", "es", "fr"):
        texts = [row["text"] for row in hate if row["language"] == language]
        matching = 0
        for seed, comment in enumerate(random.Random(0).sample(texts, comments)):
            top = suggester.suggest(comment, Options(seed=seed)).candidates[0]
            matching += not in_another_language(top.reply, language)
            print(f"{comment}\n    {top.reply}", flush=True)
        print(f"{language}: {matching} of {comments} top replies are in the language\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, default=20, help="For each language.")
    main(**vars(parser.parse_args()))
