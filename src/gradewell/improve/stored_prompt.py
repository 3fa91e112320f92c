"""A prompt of the registry as the start of a search, and as the place for its result."""

from gradewell.records.errors import BadInput, NotFound, listed
from gradewell.records.template import PLACEHOLDER, text_of_pieces
from gradewell.store.database import Store
from gradewell.store.prompts.versions import find_version
from gradewell.workspace.prompts.prompt import Prompt


class StoredPrompt:
    """Of a chat, the search changes one message: the first with instructions, or else the last
    that the user says."""

    def __init__(self, prompt: Prompt, store: Store) -> None:
        self._prompt, self._store = prompt, store
        self.reference, self.template = prompt.reference, prompt.record.template
        roles = [each.role for each in self.template.messages] or ["system"]
        places = [at for at, role in enumerate(roles) if role in ("system", "developer")]
        places += [at for at, role in enumerate(roles) if role == "user"][::-1]
        places += [at for at, role in enumerate(roles) if role != PLACEHOLDER]
        if not places:
            raise BadInput(f"`{self.reference}` has only placeholders. Add a system message to it.")
        self._place = places[0]
        self.text = self.template.texts[self._place]

    @staticmethod
    def escape(text: str) -> str:
        return text_of_pieces([text])

    def with_text(self, text: str) -> Prompt:
        """A draft. For the prompt's own text, it is the stored version."""
        if text == self.text:
            return self._prompt
        messages = [
            each._replace(content=text) if at == self._place else each
            for at, each in enumerate(self.template.messages)
        ]
        return self._prompt.edited(messages or text)

    def objection(self, text: str) -> str | None:
        """Words that complete "the prompt ...", if it has other variables."""
        changed = set(self.with_text(text).variables) ^ set(self.template.variables)
        return f"changes the variable {listed(sorted(changed))}" if changed else None

    def require_saving(self) -> None:
        """A prompt that came from a server must not get its next version somewhere else."""
        record = self._prompt.record
        try:
            find_version(self._store, f"{record.name}@{record.hash if record.number else 'latest'}")
        except NotFound:
            raise BadInput(
                f"--apply saves to this project's store, which does not have `{self.reference}`. "
                "Leave --apply out, and save the better prompt where this one is kept."
            ) from None

    def save(self, text: str, note: str) -> str:
        """Returns the new version's reference. No label moves."""
        template = self.with_text(text).record.template
        return Prompt.save(self._prompt.name, template, note=note, store=self._store).reference
