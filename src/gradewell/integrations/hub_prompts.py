"""Makes LangSmith's `pull_prompt` give the version that a run has chosen."""

import functools
from typing import Any

from gradewell.records.prompt import DRAFT
from gradewell.tracing.patching import Hook, Patches
from gradewell.tracing.prompt_scope import current_scope, note_filled


def _hook_pulling(module: Any, patches: Patches) -> None:
    client = getattr(module, "AsyncClient" if "async" in module.__name__ else "Client")
    original = client.pull_prompt_commit

    @functools.wraps(original)
    def pull(self: Any, prompt_identifier: str, **options: Any) -> Any:
        place, scope = str(prompt_identifier).partition(":")[0], current_scope()
        chosen = scope and scope.chosen.get(place.rpartition("/")[2])
        if chosen and chosen.number != DRAFT:
            prompt_identifier = f"{place}:{chosen.hash}"
            note_filled(chosen)
        return original(self, prompt_identifier, **options)

    patches.replace(client, "pull_prompt_commit", pull)


HOOKS = dict.fromkeys(
    ("langsmith.client", "langsmith.async_client"),
    Hook(_hook_pulling, "--prompt does not reach `pull_prompt`"),
)
