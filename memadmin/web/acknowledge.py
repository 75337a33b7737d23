"""Where a registered system says that it has deleted its copies. The token in the address is all it needs."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from memadmin.core.errors import NotFound
from memadmin.privacy.systems.acknowledgements import acknowledge_with_token
from memadmin.web.middleware.api_clients import problem_response


@csrf_exempt
@require_POST
def acknowledge(request: HttpRequest) -> HttpResponse:
    try:
        acknowledge_with_token(request.GET.get("token", ""))
    except NotFound as problem:
        return problem_response(404, "not_found", "Not Found", problem.detail)
    return HttpResponse(status=204)
