"""Filling the templates. A page extends `base.html`; `parts.html` has the shared macros."""

from functools import cache
from typing import Any

import jinja2

from oncozoo.datasets.words import counted, listed
from oncozoo.outcomes.scoring import in_sentence, rounded
from oncozoo.report.figures import plot


def number(value: Any) -> str:
    """A setting or a count, as a reader wants it."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(number, value))
    if isinstance(value, dict):
        return ", ".join(f"{name} = {number(item)}" for name, item in value.items())
    return f"{value:,}" if type(value) is int else str(value)


def decimals(value: float | None, signed: bool = False) -> str:
    """A measure, for a page."""
    if value is None:
        return "undefined"
    return rounded(value, signed).replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def as_heading(title: str) -> str:
    return title[0].upper() + title[1:]


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(f"oncozoo.{name}", ".") for name in ("report", "outcomes")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (as_heading, counted, decimals, in_sentence, listed, number, percent, plot)
    templates.filters |= {function.__name__: function for function in filters}
    return templates


def page(template: str, /, **values: Any) -> str:
    """All values are escaped, apart from the figures of `oncozoo.report.figures`."""
    return environment().get_template(template).render(values)
