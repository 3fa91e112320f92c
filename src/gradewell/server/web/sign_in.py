"""The pages to sign in with a key, to sign out, and to give one's name."""

from starlette.responses import Response

from gradewell.records.errors import BadInput
from gradewell.records.translation import _
from gradewell.server import sessions
from gradewell.server.web.request import PageRequest, go_to
from gradewell.server.web.routing import Pages

page = Pages()


@page("/sign-in")
def ask(request: PageRequest) -> Response:
    then = sessions.local_path(request.query.get("next"))
    if not request.caller.keys_on:
        return go_to(then)
    return request.show("sign_in.html", then=then, refused=False)


@page("/sign-in", "POST")
def sign_in(request: PageRequest) -> Response:
    then = sessions.local_path(request.form.get("next"))
    if sessions.sign_in(request.http, request.form.get("key", ""), response := go_to(then)):
        return response
    return request.show("sign_in.html", 401, then=then, refused=True)


@page("/sign-out", "POST")
def sign_out(request: PageRequest) -> Response:
    sessions.sign_out(request.http, response := go_to("/sign-in"))
    return response


@page("/person", "POST")
def give_name(request: PageRequest) -> Response:
    if not request.person.sign(request.form.get("signer")):
        raise BadInput(_("Give your name, so that your labels are kept apart from other people's."))
    if "same" in request.form:
        request.person.join_namesake()
    notice = _("Your labels and edits are signed `%(name)s`.", name=request.person.sign())
    return request.done(notice, request.back_or("/"))
