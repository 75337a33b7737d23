"""What the sign-in views share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import perform_login
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse

from memadmin.core.errors import Problem
from memadmin.models.staff import Staff
from memadmin.web.replies import problem_response


def shows_problems(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, *args, **kwargs)
        except Problem as problem:
            return problem_response(request, problem)

    return guarded


def sign_in(request: HttpRequest, staff: Staff, method: str, to: str = "/") -> HttpResponse:
    """Through allauth's stages, so that someone with a second factor is asked for it."""
    logout(request)
    return perform_login(request, staff, redirect_url=to, signal_kwargs={"method": method})
