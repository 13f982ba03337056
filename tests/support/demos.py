"""A demo as its photos alone would make it."""

import shutil

from streetsense.study import schema
from streetsense.study.declarations import without_records
from streetsense.study.locations import DEMOS, user_studies
from streetsense.study.store import open_study


def bare_demo(name):
    """A study called `bare_NAME`, with none of the demo's layers, answers or plans."""
    folder = user_studies() / f"bare_{name}"
    folder.mkdir(parents=True)
    for file in (schema.SITES, schema.PHOTOS, schema.EMBEDDINGS, schema.PICTURES, schema.SKIPPED):
        shutil.copyfile(DEMOS / name / file, folder / file)
    without_records(schema.read_info(DEMOS / name), schema.REMOVABLE).write(folder)
    return open_study(folder)
