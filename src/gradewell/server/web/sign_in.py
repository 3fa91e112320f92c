"""The pages to sign in with a key, and to sign out."""

from starlette.responses import Response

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
