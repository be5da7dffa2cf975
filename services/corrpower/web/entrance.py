"""Signing in and out."""

import re

from fastapi import APIRouter, Request, Response

from corrpower.api import access
from corrpower.api.routing import Service
from corrpower.web.skin import Form, page, redirect

router = APIRouter(include_in_schema=False)

_WITHIN_THIS_SITE = re.compile(r"/(?!/)[^\\\x00-\x20]*")


@router.get("/login")
def login_form(request: Request, studies: Service, next: str = "/") -> Response:
    if not studies.settings.token:
        return redirect(request, "/")
    return page(request, "login.html", wrong=False, next=next)


@router.post("/login")
def login(request: Request, form: Form) -> Response:
    wanted = form.get("next", "/")
    response = redirect(request, wanted if _WITHIN_THIS_SITE.fullmatch(wanted) else "/")
    if not access.log_in(request, response, form.get("token", "").strip()):
        return page(request, "login.html", 401, wrong=True, next=wanted)
    return response


@router.post("/logout")
def logout(request: Request) -> Response:
    response = redirect(request, "/login")
    access.log_out(request, response)
    return response
