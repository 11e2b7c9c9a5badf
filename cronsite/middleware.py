from collections.abc import Callable

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def refuse_nul_in_admin_address(respond: View) -> View:
    """The admin puts parts of its address into queries, and PostgreSQL takes no NUL."""

    def checked(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith("/admin/") and "%00" in request.get_full_path():
            raise BadRequest("The address holds a NUL character.")
        return respond(request)

    return checked
