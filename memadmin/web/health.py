"""What a load balancer and a metrics collector ask."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from memadmin.access.actors import system_actor
from memadmin.database.space import require_room_in, require_room_in_database
from memadmin.operations import metrics as prometheus
from memadmin.web.middleware.api_clients import problem_response


@require_safe
def alive(request: HttpRequest) -> HttpResponse:
    """It does not ask the database: restarting this process would not bring a database back."""
    return JsonResponse({"status": "ok"})


@require_safe
def ready(request: HttpRequest) -> HttpResponse:
    """An outage or a full disk here, or in the ledger's check before it, becomes the usual 503."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    require_room_in_database()
    require_room_in(settings.LEDGER_DIR)
    return JsonResponse({"status": "ok"})


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return problem_response(404, "not_found", "Not Found", "Set MEMADMIN_METRICS_TOKEN to serve metrics.")
    if not constant_time_compare(
        request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"
    ):
        refusal = problem_response(401, "unauthorized", "Unauthorized", "Send the metrics token as a bearer.")
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    return HttpResponse(prometheus.exposition(system_actor()), content_type=prometheus.CONTENT_TYPE)
