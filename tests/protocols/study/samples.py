"""The parts of a study file, and a reader for its report."""

import html.parser

NASTY = "<script>alert(1)</script> & $x_$"
HEAD = f"""
title = "{NASTY}"
[link]
fields = ["key:exact"]
cohort = "alice"
[alice]
id = "id"
[alice.columns]
age = {{ type = "number" }}
arm = {{ values = {{ 0 = "usual", 1 = "{NASTY}" }} }}
entered = {{ type = "date" }}
last_seen = {{ type = "date" }}
[bob]
id = "id"
repeated = true
[bob.columns]
icd = {{ type = "text" }}
admitted = {{ type = "date" }}
[derive]
first = "min(admitted) FILTER (WHERE icd LIKE 'I%' AND admitted <= last_seen)"
ill = "first IS NOT NULL"
days = "coalesce(first, last_seen) - entered"
twice = "2 * age"
[[exclude]]
reason = "={NASTY}"
where = "first <= entered"
[[exclude]]
reason = "Old"
where = "age > 75"
"""
TABLE = '[[analysis]]\nname = "table"\nkind = "table"\nby = ["arm", "ill"]\n'
FITS = """
[[analysis]]
name = "no fit"
kind = "linear"
formula = "days ~ age + twice"
[[analysis]]
name = "main"
kind = "cox"
formula = "arm + age"
time = "days"
event = "ill"
where = "age > 45"
[[analysis]]
name = "curves"
kind = "km"
time = "days"
event = "ill"
by = ["arm"]
at = [300, 900]
"""
BOOST = "trees = 3\nmax_depth = 2\nlearning_rate = 0.7\nbins = 6"


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)
