"""The protocol's calls. An option that would change an answer is obeyed or refused, and never ignored."""

import ast
import json
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from memadmin.access.api_keys import actor_for_header
from memadmin.access.lookups import owner_id_for
from memadmin.access.site_url import absolute_url
from memadmin.agent.feedback import rate_memory
from memadmin.api.app import add_exception_handlers
from memadmin.api.auth import ApiRequest
from memadmin.api.mem0 import reading, writing
from memadmin.api.mem0.filters import Filter, parse_filter, parse_time
from memadmin.api.mem0.reading import NO_USER, SCOPE_IDS
from memadmin.api.parsing import StrictParser
from memadmin.api.responses import json_response, problem_json
from memadmin.api.schemas import Input
from memadmin.conversations import operations as conversations
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.sources import Source
from memadmin.models import RunOutcome
from memadmin.store.write.pipeline import Write

MOST_ROWS = 1_000
_MOST_FILTER_CHARS = 2_000
_OUTCOMES = {"POSITIVE": RunOutcome.GOOD, "NEGATIVE": RunOutcome.BAD, "VERY_NEGATIVE": RunOutcome.BAD}


def authenticate(request: HttpRequest) -> Actor:
    header = request.META.get("HTTP_AUTHORIZATION", "")
    scheme, _, key = header.partition(" ")
    return actor_for_header(f"Bearer {key}" if scheme.lower() == "token" else header)


api = NinjaAPI(auth=authenticate, parser=StrictParser(), urls_namespace="mem0", openapi_url=None)
add_exception_handlers(api)


class Harmless(Input):
    """What clients send that changes nothing here."""

    org_id: Any = None
    project_id: Any = None
    version: Any = None
    output_format: Any = None
    source: Any = None


class ScopeIds(Harmless):
    user_id: str | None = None
    agent_id: str | None = None
    app_id: str | None = None
    run_id: str | None = None

    def ids(self) -> dict[str, Any]:
        return self.model_dump(include={"user_id", *SCOPE_IDS}, exclude_none=True)


class Readers(BaseModel):
    """Our own options, which mem0's clients pass on."""

    audience: list[str] | None = None
    internal: StrictBool | None = None

    def readers(self) -> dict[str, Any]:
        return self.model_dump(include={"audience", "internal"}, exclude_none=True)


class AddIn(ScopeIds, Readers):
    model_config = ConfigDict(extra="allow")

    messages: list[Any] | str
    filters: ScopeIds | None = None
    metadata: dict[str, Any] | None = None
    infer: StrictBool | None = None
    timestamp: float | str | None = None
    expiration_date: str | None = None
    async_mode: Any = None


class UpdateIn(Harmless, Readers):
    text: str | None = None
    metadata: dict[str, Any] | None = None
    timestamp: float | str | None = None
    expiration_date: str | None = None


class RatingIn(Harmless):
    memory_id: str
    feedback: Literal["POSITIVE", "NEGATIVE", "VERY_NEGATIVE"] | None = None
    feedback_reason: str | None = None


class ListIn(ScopeIds):
    filters: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    categories: list[str] | None = None
    start_date: str | None = None
    end_date: str | None = None
    show_expired: bool | None = None
    latest_only: bool | None = None
    fields: Any = None

    def to_filter(self) -> Filter:
        if self.show_expired:
            raise Invalid("Expired memories are history, which an export has. Leave 'show_expired' out.")
        dates = {word: day for word, day in (("gte", self.start_date), ("lte", self.end_date)) if day}
        more = {"metadata": self.metadata, "categories": self.categories, "created_at": dates}
        return parse_filter({"AND": [self.filters or {}, self.ids(), {k: v for k, v in more.items() if v}]})


class SearchIn(ListIn):
    query: str
    top_k: Annotated[int, Field(ge=1, le=MOST_ROWS)] | None = None
    limit: Annotated[int, Field(ge=1, le=MOST_ROWS)] | None = None
    threshold: float | None = None
    rerank: Any = None
    keyword_search: Any = None
    reference_date: Any = None


class Page(BaseModel):
    page: int = Field(1, ge=1, le=1_000_000)
    page_size: int = Field(100, ge=1, le=MOST_ROWS)

    @property
    def window(self) -> slice:
        return slice((self.page - 1) * self.page_size, self.page * self.page_size)

    def response(self, request: HttpRequest, count: int, results: list[Any]) -> HttpResponse:
        url = absolute_url(f"{request.path}?page_size={self.page_size}&page=")
        later = f"{url}{self.page + 1}" if self.window.stop < count else None
        earlier = f"{url}{self.page - 1}" if self.page > 1 else None
        return json_response({"count": count, "next": later, "previous": earlier, "results": results})


def _moment(given: float | str | None) -> datetime | None:
    return None if given is None else parse_time("timestamp", given)


def _expiry(given: str | None) -> datetime | None:
    """A date lasts through its day."""
    if not given:
        return None
    is_day = len(given) == len("2026-03-02")
    return parse_time("expiration_date", given) + (timedelta(days=1, seconds=-1) if is_day else timedelta())


@api.get("/v1/ping/")
def ping(request: ApiRequest) -> HttpResponse:
    """The clients put these in their telemetry, so they say nothing about the installation."""
    return json_response(
        {"status": "ok", **dict.fromkeys(("org_id", "project_id", "user_email"), "memadmin")}
    )


@api.post("/v3/memories/add/")
def add(request: ApiRequest, body: AddIn) -> HttpResponse:
    actor, ids = request.auth, (body.filters.ids() if body.filters else {}) | body.ids()
    named = ids.pop("user_id", actor.bound_owner)
    if named in (None, "*"):
        raise Invalid(NO_USER)
    owner = owner_id_for(actor, named)
    messages = (
        [{"role": "user", "content": body.messages}] if isinstance(body.messages, str) else body.messages
    )
    shared: dict[str, Any] = {
        "run": ids.get("run_id"),
        "metadata": (body.metadata or {}) | ids,
        "observed_at": _moment(body.timestamp),
        "expires_at": _expiry(body.expiration_date),
        **body.readers(),
    }
    ignored = [name[:60].encode(errors="replace").decode() for name in body.model_extra or ()]
    notices = [f"memadmin has no use for: {', '.join(ignored[:20])}."] if ignored else []
    if body.infer is False:
        results = writing.add_verbatim(actor, owner, messages, Write(text="", source=Source(""), **shared))
        return json_response({"status": "SUCCEEDED", "results": results, "message": " ".join(notices)})
    taken = conversations.submit(actor, owner, messages, **shared)
    message = " ".join([*taken["notices"], *notices])
    return json_response({"event_id": taken["id"], "status": "PENDING", "message": message})


@api.get("/v1/event/{event_id}/")
def event(request: ApiRequest, event_id: str) -> HttpResponse:
    return json_response(writing.get_event(request.auth, event_id))


@api.post("/v3/memories/search/")
def search(request: ApiRequest, body: SearchIn) -> HttpResponse:
    run = (body.filters or {}).get("run_id", body.run_id)
    results = reading.search_memories(
        request.auth,
        body.to_filter(),
        body.query,
        top_k=body.top_k or body.limit or 10,
        threshold=body.threshold or 0,
        latest_only=bool(body.latest_only),
        run=run if isinstance(run, str) and run != "*" else None,
    )
    return json_response({"results": results})


@api.post("/v3/memories/")
def get_all(request: ApiRequest, body: ListIn, page: Query[Page]) -> HttpResponse:
    found = reading.list_memories(
        request.auth, body.to_filter(), page.window, latest_only=bool(body.latest_only)
    )
    return page.response(request, *found)


@api.get("/v1/memories/{memory_id}/")
def get(request: ApiRequest, memory_id: str) -> HttpResponse:
    return json_response(reading.get_memory(request.auth, memory_id))


@api.put("/v1/memories/{memory_id}/")
def update(request: ApiRequest, memory_id: str, body: UpdateIn) -> HttpResponse:
    changes: dict[str, Any] = {} if body.metadata is None else {"metadata": body.metadata}
    if "expiration_date" in body.model_fields_set:
        changes["expires_at"] = _expiry(body.expiration_date)
    if body.text is None and not changes:
        raise Invalid(
            "Give 'text', 'metadata' or 'expiration_date'. A memory's time cannot be changed alone."
        )
    if body.text is None and body.readers():
        raise Invalid("'audience' and 'internal' go with a new 'text'. Only staff can change them alone.")
    changes |= body.readers()
    return json_response(writing.update(request.auth, memory_id, body.text, changes, _moment(body.timestamp)))


@api.delete("/v1/memories/{memory_id}/")
def delete(request: ApiRequest, memory_id: str) -> HttpResponse:
    return json_response(writing.delete(request.auth, memory_id))


@api.delete("/v1/memories/")
def delete_all(request: ApiRequest) -> HttpResponse:
    given = request.GET.dict()
    filters = _literal(given.pop("filters", "{}"))
    # Ignoring a condition here would delete more than was asked.
    if not given.keys() <= ScopeIds.model_fields.keys() or any(
        len(each) > 1 for _, each in request.GET.lists()
    ):
        raise Invalid("delete_all takes only 'user_id', 'agent_id', 'app_id' and 'run_id', each once.")
    wanted = parse_filter({"AND": [filters, ScopeIds(**given).ids()]})
    return json_response(writing.delete_all(request.auth, wanted))


def _literal(text: str) -> Any:
    """The Python client puts a filter in the query as `str` writes it."""
    try:
        return json.loads(json.dumps(ast.literal_eval(text if len(text) <= _MOST_FILTER_CHARS else "")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise Invalid("'filters' cannot be read from the query. Pass 'user_id' itself.") from None


@api.get("/v1/memories/{memory_id}/history/")
def history(request: ApiRequest, memory_id: str) -> HttpResponse:
    return json_response(reading.get_history(request.auth, memory_id))


@api.post("/v1/feedback/")
def feedback(request: ApiRequest, body: RatingIn) -> HttpResponse:
    request.auth.require_scope(Scope.WRITE)
    outcome = None if body.feedback is None else _OUTCOMES[body.feedback]
    versions = list(reading.versions_of(request.auth, body.memory_id))
    reply = rate_memory(request.auth, versions, outcome, body.feedback_reason)
    message = " ".join(["Recorded.", *reply["notices"]]) if reply else "This memory has no feedback now."
    return json_response(
        {
            "id": body.memory_id,
            "feedback": body.feedback,
            "message": message,
            "review_url": reply and reply["review_url"],
        }
    )


@api.get("/v1/entities/")
def users(request: ApiRequest, page: Query[Page]) -> HttpResponse:
    owners = reading.users(request.auth)
    listed = list(owners[page.window])
    counts = reading.count_facts(request.auth, listed)
    results = [
        {
            "id": str(owner.pk),
            "name": owner.external_id,
            "type": "user",
            "total_memories": counts[owner.pk],
            "created_at": owner.created_at,
            "updated_at": owner.changed_at,
        }
        for owner in listed
    ]
    return page.response(request, owners.count(), results)


@api.delete("/v2/entities/{kind}/{path:name}/")
def delete_users(request: ApiRequest, kind: str, name: str) -> HttpResponse:
    if kind != "user":
        raise Invalid(
            "Only a user can be deleted. For an agent's or a run's memories, use delete_all for a user."
        )
    return json_response(writing.delete_user(request.auth, name))


def not_covered(_request: HttpRequest, **_path: str) -> HttpResponse:
    covered = "add, search, get, get_all, update, delete, delete_all, history, feedback, users, delete_users and events"
    return problem_json(NotFound(f"memadmin does not have this call of mem0's. It has {covered}."))
