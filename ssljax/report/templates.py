"""The templates of the pages. Whatever is given to one is escaped, so users' text stays text."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ssljax.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.2%}".format}


def render(name: str, /, **values: Any) -> str:
    """Fills in the template `name`, which lies beside this file."""
    return _TEMPLATES.get_template(name).render(**values)
