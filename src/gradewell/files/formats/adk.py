"""Google ADK's eval sets and test files, in the present schema and the one before it."""

from collections.abc import Iterator

from gradewell.files.formats.base import Format, Parts, filled, get, is_list_of, keys_of, without
from gradewell.files.formats.chat import read_message
from gradewell.files.formats.turns import conversation
from gradewell.records.errors import BadInput
from gradewell.records.translation import N_, _
from gradewell.records.values import Fields, as_text
from gradewell.wire.shapes import as_dict

_READ = (
    "eval_id", "conversation", "conversation_scenario", "data", "session_input", "initial_session",
    "rubrics", "final_session_state", "creation_timestamp",
)  # fmt: skip


class Adk(Format):
    name = N_("Google ADK's eval cases: `tool_calls` grades the expected tool uses")

    @staticmethod
    def matches(record: Fields) -> bool:
        if keys_of(record, "eval_cases", "eval_case_results", "conversation_scenario"):
            return True
        steps = get(record, "conversation", "data")
        if is_list_of(steps, dict):
            return bool(keys_of(steps[0], "user_content")) or any(map(is_old_step, steps))
        return is_old_step(record)

    def read(self, record: Fields) -> Iterator[Parts]:
        if keys_of(record, "eval_case_results"):
            raise BadInput("these are the results of `adk eval`. Give the eval set that it ran.")
        if keys_of(record, "eval_cases"):
            yield from map(self._case, get(record, "eval_cases"))
        else:
            yield self._case({"data": [record]} if is_old_step(record) else record)

    def _case(self, case: Fields) -> Parts:
        rest = filled(id=get(case, "eval_id")) | without(case, *_READ)
        steps = [self._step(step) for step in get(case, "conversation", "data") or ()]
        if scenario := get(case, "conversation_scenario"):
            self.note(_("A case with a `scenario` needs a simulated user: add --user."))
            opening, plan = get(scenario, "starting_prompt"), get(scenario, "conversation_plan")
            parts = Parts({"turns": [opening]}, rest=rest, metadata={"scenario": plan})
        elif len(steps) == 1:
            parts = Parts({"question": steps[0][0]}, steps[0][1], rest)
        elif steps:
            parts = conversation([text for text, _ in steps], [each for _, each in steps], rest)
        else:
            raise BadInput(f"the case `{rest.get('id')}` has no conversation. Add one.")
        session = as_dict(get(case, "session_input", "initial_session"))
        parts.inputs |= filled(state=session.get("state") or None)
        parts.references |= _criteria(case)
        parts.metadata |= filled(final_session_state=get(case, "final_session_state") or None)
        return parts

    def _step(self, step: Fields) -> tuple[str, Fields]:
        """What the user says, and what is expected in reply."""
        if keys_of(step, "query"):
            uses = get(step, "expected_tool_use")
            calls = uses and [{"name": u["tool_name"], "args": u.get("tool_input")} for u in uses]
            return step["query"], filled(answer=step.get("reference"), expected_tool_calls=calls)
        asked, reply = get(step, "user_content"), get(step, "final_response")
        if any(get(part, "inline_data", "file_data") for part in asked["parts"]):
            raise BadInput("a user's message holds a file, and only its text could be sent.")
        between = get(step, "intermediate_data")
        uses = None if between is None else list(get(between, "tool_uses") or ())
        for event in get(between or {}, "invocation_events") or ():
            parts = as_dict(event.get("content")).get("parts") or ()
            uses = [*(uses or ()), *filter(None, (get(part, "function_call") for part in parts))]
        calls = uses and [{"name": use["name"], "args": use.get("args") or {}} for use in uses]
        references = filled(answer=reply and _text(reply), expected_tool_calls=calls)
        return _text(asked), references | _criteria(step)


def is_old_step(item: object) -> bool:
    return isinstance(item, dict) and {"query", "expected_tool_use"} <= item.keys()


def _text(content: Fields) -> str:
    return read_message({"role": "model", "parts": content.get("parts") or []}).text


def _criteria(owner: Fields) -> Fields:
    rubrics = get(owner, "rubrics") or ()
    texts = [as_text(get(get(rubric, "rubric_content"), "text_property")) for rubric in rubrics]
    return filled(response_criteria=texts or None)
