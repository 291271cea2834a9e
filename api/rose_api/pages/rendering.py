"""Fills the page templates, and supplies the filters that they use.

Every page carries its own style and script, so that it needs no second request.
"""

import base64
import hashlib
import re
from datetime import datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rose.formats.mismatches import grave
from rose.phrases import counted, dollars, figure
from rose_api.pages.charts import Scale
from rose_api.pages.highlighting import highlighted
from rose_api.pages.wording import closed, sentence, warned, worded
from rose_api.service.history import change_in_words
from rose_api.service.runs import searched
from rose_api.service.views import MISTAKES, VIEWS, views_of

# In order of name, which puts the base before the parts that build on it.
_ASSETS = sorted((files(__package__) / "assets").iterdir(), key=lambda asset: asset.name)
_STYLE, _SCRIPT = ("".join(a.read_text("utf-8") for a in _ASSETS if a.name.endswith(end)) for end in (".css", ".js"))
# Control characters, halves of surrogate pairs, and the marks that make text read in another order than it runs.
_MISLEADING = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; img-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def _moment(time: datetime | str) -> str:
    return f"{str(time)[:16].replace('T', ' ')} UTC"


def _breakable(name: str) -> Markup:
    """A long name then wraps between its words."""
    return Markup("_<wbr>").join(name.split("_"))


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "figure": figure,
    "dollars": dollars,
    "counted": counted,
    "worded": worded,
    "warned": warned,
    "sentence": sentence,
    "closed": closed,
    "grave": grave,
    "breakable": _breakable,
    "moment": _moment,
    "thousands": "{:,}".format,
    "signed": lambda value: "-" if value is None else f"{value:+.2f}",
    "percent": "{:.0%}".format,
}
_environment.globals |= {
    "style": Markup(_STYLE),
    "script": Markup(_SCRIPT),
    "policy": POLICY,
    "scale_around": Scale.around,
    "highlighted": highlighted,
    "change_in_words": change_in_words,
    "searched": searched,
    "mistakes": MISTAKES,
    "views": VIEWS,
    "views_of": views_of,
    "visit": None,  # a served page knows its visitor; a file has none
}


def render(template: str, **values: object) -> str:
    return _MISLEADING.sub("\ufffd", _environment.get_template(f"{template}.html").render(values))
