"""A small run of each protocol between two party processes, and what its output amounts to."""

import shutil

import polars as pl

import mpc
from protocols.alignment import AlignedIds
from protocols.linkage import link_tables
from protocols.schema import DraftOptions, draft_linked, draft_schema
from tests.scripts.operators import EXAMPLES, PROGRAMS

FIELDS = ["given:name", "born:date"]
_LINK = f"link run {{me}}.csv --id id --no-matcher --field {' --field '.join(FIELDS)}"
_LINKED = "{me}.csv --linked {me}-half.in --id id --schema linked.toml"
_POOLED = "{me}-rows.csv --schema pooled.toml"

WORKS = {
    "products": f"run {PROGRAMS}:products --input {{me}}=1001",
    "id3": f"id3 train {_POOLED} --probabilities --min-rows 2",
    "links": _LINK,
    "hidden links": f"{_LINK} --hide-links",
    "table": f"stats table {_LINKED} --by smoker --by stroke --mean bmi",
    "regression": f"stats regress {_LINKED} --target bmi --use stroke --family gaussian",
    "linked tree": f"id3 train {_LINKED} --min-rows 5",
    "boosting": f"boost train {_POOLED} --trees 2 --max-depth 1 --min-rows 2",
    "shards": f"run {PROGRAMS}:in_shards",
    "study": "study run study.toml {me}.csv",
}
_STUDY = """
link = { fields = ["given:name", "born:date"], cohort = "both" }
alice = { id = "id", columns = { bmi = { type = "number" } } }
bob = { id = "id", columns = { stroke = { values = ["no", "yes"] } } }
analysis = [
    { name = "table", kind = "table", by = ["stroke"], mean = "bmi" },
    { name = "fit", kind = "linear", formula = "bmi ~ stroke" },
]
"""


def write_inputs(folder):
    tables = {}
    for me, name in (("alice", "hospital"), ("bob", "registry")):
        tables[me] = pl.read_csv(EXAMPLES / f"{name}.csv").sort("born")[:90]
        tables[me].write_csv(folder / f"{me}.csv")
        shutil.copy(EXAMPLES / f"tennis-{me}.csv", folder / f"{me}-rows.csv")
    (folder / "study.toml").write_text(_STUDY)
    public = {"id": "id", "fields": FIELDS, "hide_links": True}
    for me, half in mpc.simulate(link_tables, **tables, public=public).results.items():
        half.save(folder / f"{me}-half.in")
    choices = DraftOptions(drop=["id", "given", "surname", "born"])
    draft_linked([*tables.values()], "stroke", choices=choices).schema.save(folder / "linked.toml")
    draft_schema(sorted(folder.glob("*-rows.csv")), "Play Tennis").schema.save(
        folder / "pooled.toml"
    )


def words_of(work, me):
    return [word.format(me=me) for word in WORKS[work].split()] + ["-o", f"{me}.out"]


def results(folder, work, parties):
    """What the outputs of these parties say, without what is drawn afresh for each run."""
    paths = {me: folder / f"{me}.out" for me in parties}
    if work == "hidden links":
        places = {me: AlignedIds.load(path).slots[me] for me, path in paths.items()}
        found = {me: list(slots) for me, slots in places.items()}
    elif work == "links":
        links = {me: pl.read_csv(path, infer_schema=False) for me, path in paths.items()}
        places = {me: dict(each.select("id", "link").rows()) for me, each in links.items()}
        found = {me: each.drop("link").rows() for me, each in links.items()}
    elif work == "study":
        names = ("flow.csv", "table.csv", "fit.csv")
        return {me: [(path / name).read_text() for name in names] for me, path in paths.items()}
    else:
        return {me: path.read_text() for me, path in paths.items()}
    if len(places) == 2:
        bobs = {place: id for id, place in places["bob"].items()}
        found["pairs"] = {id: bobs.get(place) for id, place in places["alice"].items()}
    return found
