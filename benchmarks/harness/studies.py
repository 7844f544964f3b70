"""An open study of any size, made without a model."""

import random

from sqlalchemy import update

from admin.studies import course
from admin.studies.design import Arm, Design, create_study
from benchmarks.harness.scripted import COMMENT, GOOD_REPLIES
from counterspeech.store import schema
from counterspeech.store.states import ItemKind
from counterspeech.store.studies import NewItem


def opened(services, name, comments, annotators, per_item):
    rng, arms = random.Random(0), [Arm(name=arm, method="reference") for arm in "abcd"]
    items = [
        NewItem(ItemKind.PAIR, f"{COMMENT} {at}", rng.choice(GOOD_REPLIES), arm.name)
        for at in range(comments)
        for arm in arms
    ]
    design = Design(name=name, arms=arms, annotators=annotators, per_item=per_item)
    study = create_study(services, design, items)
    score = schema.items.c.id * 7919 % 1000 / 1000  # Unrelated to the arm or the reply.
    scored = update(schema.items).filter_by(study_id=study)
    services.db.change(scored.values(civility_score=score, reentry_score=1 - score))
    course.take_step(services, study, "open")
    return study
