"""`gradewell dataset`: the list of its commands."""

from collections.abc import Callable

from cyclopts import App

from gradewell.cli import dataset_changes as changes
from gradewell.cli import dataset_reads as reads
from gradewell.cli import generate

_COMMANDS: dict[str, Callable[..., object]] = {
    "import": changes.import_file,
    "export": reads.export,
    "list": reads.list_datasets,
    "show": reads.show,
    "check": reads.check,
    "sample": changes.sample,
    "generate": generate.generate,
    "accept": generate.accept,
    "diff": reads.diff,
    "tag": changes.tag,
    "add": changes.add,
    "update": changes.update,
    "edit": changes.edit,
    "remove": changes.remove,
    "split": changes.split,
    "restore": changes.restore,
    "rename": changes.rename,
    "delete": changes.delete,
}

app = App(name="dataset", help="Import, keep, sample and check datasets.", version_flags=())
for place, (name, command) in enumerate(_COMMANDS.items()):
    app.command(command, name=name, sort_key=place)
