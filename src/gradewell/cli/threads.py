"""`gradewell threads`"""

from typing import Literal

from gradewell.cli.options import AsJson, Since, refuse_for
from gradewell.reports.terminal import out, print_json
from gradewell.reports.threads import draw_threads
from gradewell.workspace.projects.project import Project
from gradewell.workspace.projects.threads import summary_as_dict


def threads(
    project: str,
    thread: str | None = None,
    /,
    *,
    since: Since = None,
    until: str | None = None,
    show: Literal["all", "failed", "disliked", "errors"] = "all",
    sort: Literal["last", "turns", "cost"] = "last",
    limit: int = 20,
    as_json: AsJson = False,
) -> None:
    """List a project's conversations, or show one.

    Args:
        project: A project's name.
        thread: The id of the thread to show.
        until: The end of the period. Default: now.
        show: Only the threads with such a turn.
        sort: The latest, the longest or the costliest first.
        limit: How many threads to list.
    """
    found = Project.load(project)
    if thread is not None:
        of_list = {"--show": show != "all", "--sort": sort != "last"}
        refuse_for("One thread", {"--since": since, "--until": until, **of_list})
        whole = found.thread(thread)
        print_json({"thread": whole.as_dict()}) if as_json else out().print(whole)
        return
    # One extra thread tells whether there are more. A limit of 0 is left to be refused.
    fetched = found.threads(since, until, show=show, sort=sort, limit=limit and limit + 1)
    listed = fetched[:limit]
    if as_json:
        print_json({"threads": list(map(summary_as_dict, listed))})
    else:
        out().print(draw_threads(found.name, listed, has_more=len(fetched) > limit))
