"""Renders the templates as standalone HTML: an exported report, or a notebook's output."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gradewell.analysis.summaries.classes import predicted_names
from gradewell.records.audience import worded
from gradewell.records.time_zone import zone_name
from gradewell.records.translation import (
    language,
    localized,
    translate,
    translate_in,
    translate_plural,
)
from gradewell.reports import calibration, comparison, diagnosis, summary, verdicts, wording
from gradewell.reports.html import (
    answers,
    charts,
    conversation,
    files,
    key_figures,
    markdown,
    parting,
    state,
    text,
    timeline,
    values,
)
from gradewell.reports.html.diffs import diff_lines
from gradewell.reports.prompts import change_title, few_examples
from gradewell.reports.verdicts import is_scenario

FOLDER = Path(__file__).parent
STYLESHEET = FOLDER / "static" / "gradewell.css"


def new_environment(*folders: Path) -> Environment:
    """A Jinja environment with the shared templates and those in `folders`."""
    environment = Environment(
        loader=FileSystemLoader([*folders, FOLDER / "templates"]),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        extensions=["jinja2.ext.do", "jinja2.ext.i18n"],
    )
    environment.globals |= {"gettext": _gettext, "ngettext": _ngettext, "pgettext": _pgettext}
    environment.globals |= {"language": language, "localized": localized}
    shown = (
        *(wording.between, wording.counted, wording.dollars, wording.figure, wording.gist),
        *(wording.percent, wording.seconds, wording.when, worded, zone_name),
        *(
            text.difference,
            text.entries,
            text.excerpt,
            text.in_full,
            text.main_entries,
            text.reason,
            text.sentence,
        ),
        *(text.changed_fields, text.is_long, text.headline, text.traits),
        *(verdicts.outcome_of, verdicts.verdict_of, verdicts.worst_first, predicted_names),
        *(files.files_in, files.shown_files, markdown.markdown),
        *(charts.around_zero, charts.whisker, conversation.conversation_of, timeline.timeline_of),
        charts.common_axis,
        *(timeline.error_of, values.as_json, values.readable),
        *(diff_lines, change_title, few_examples),
        *(
            state.differing_fields,
            answers.answer_view,
            answers.compared_answers,
            parting.partings,
            is_scenario,
        ),
    )
    environment.globals |= {function.__name__: function for function in shown}
    environment.globals |= {
        "key_figures": key_figures,
        "summary_words": summary,
        "comparison_words": comparison,
        "diagnosis_words": diagnosis,
        "calibration_words": calibration,
    }
    environment.filters["grouped"] = "{:,}".format
    return environment


def document(template: str, **shown: object) -> str:
    """Render a standalone page. Its content security policy allows only its own stylesheet."""
    style = STYLESHEET.read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
    policy += "base-uri 'none'; form-action 'none'"
    return _shared().get_template(template).render(style=Markup(style), policy=policy, **shown)


def _gettext(message: str, /, **values: object) -> Markup:
    """As `translation._`, with the values escaped."""
    return Markup(translate(message)) % values


def _ngettext(singular: str, plural: str, number: int, /, **values: object) -> Markup:
    return Markup(translate_plural(singular, plural, number)) % {"num": f"{number:,}", **values}


def _pgettext(context: str, message: str, /, **values: object) -> Markup:
    return Markup(translate_in(context, message)) % values


@cache
def _shared() -> Environment:
    return new_environment()
