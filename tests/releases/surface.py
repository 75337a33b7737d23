"""Lists what programs and stored data rely on, read from the running code through its public names.

`offers` holds one line for each thing that must stay. `closed` holds the sets that must not grow: what a
caller has to send, and the values that a reply field can have.
"""

import argparse
import dataclasses
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
import typing
from importlib import import_module
from io import StringIO
from pathlib import Path
from unittest import mock

CHECKOUT = Path(__file__).parents[2]
# Some settings, routes and jobs exist only while their feature is on. No address here is contacted.
EVERY_FEATURE = {
    "MEMADMIN_DREAM_PROVIDER": "openai",
    "MEMADMIN_DREAM_MODEL": "model",
    "MEMADMIN_DREAM_URL": "https://model.invalid/v1",
    "MEMADMIN_EMAIL_URL": "smtp://mail.invalid:25",
    "MEMADMIN_KEY": "mak_0",
    "MEMADMIN_METRICS_TOKEN": "0" * 32,
    "MEMADMIN_OIDC_CLIENT_ID": "id",
    "MEMADMIN_OIDC_CLIENT_SECRET": "secret",
    "MEMADMIN_OIDC_ISSUER": "https://issuer.invalid",
    "MEMADMIN_WEBHOOK_SECRET": "whsec_" + "A" * 32,
    "MEMADMIN_WEBHOOK_URL": "https://hooks.invalid/",
}
PUBLIC_NAMES = {
    "memadmin.client": ["MemoryTool", "AsyncMemoryTool"],  # Loaded on first use, so not in __all__.
    "memadmin.core.redaction": ["redact"],
    "memadmin.core.screening": ["gives_orders", "drop_orders", "reads_like_rule"],
    "memadmin.wsgi": ["application"],
}


def read_surface(checkout=CHECKOUT):
    """In a process of its own, since settings are read once."""
    ours = ("MEMADMIN_", "DJANGO_", "DATABASE_URL")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | EVERY_FEATURE
    with tempfile.TemporaryDirectory() as folder:
        env.update(
            MEMADMIN_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="memadmin.settings", PYTHONPATH=str(checkout)
        )
        result = subprocess.run([sys.executable, __file__], env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def breaks(released, today):
    gone = [f"Gone: {line}" for line in sorted(set(released["offers"]) - set(today["offers"]))]
    return gone + [
        f"New: {name} {value}"
        for name, values in released["closed"].items()
        for value in today["closed"].get(name, [])
        if value not in values
    ]


class Surface:
    def __init__(self):
        self.offers, self.closed = set(), {}

    def as_json(self):
        closed = {name: sorted(values) for name, values in sorted(self.closed.items())}
        return {"offers": sorted(self.offers), "closed": closed}

    def add_api(self, schema):
        shapes = schema["components"]["schemas"]
        for path, methods in schema["paths"].items():
            for method, operation in methods.items():
                call = f"api {method.upper()} {path}"
                self.offers.add(f"{call} has the id {operation['operationId']}")
                self.offers.update(f"{call} has the tag {tag}" for tag in operation["tags"])
                parameters = {f"{one['in']}:{one['name']}": one for one in operation["parameters"]}
                for name, parameter in parameters.items():
                    self._add_request(f"{call} takes {name}", parameter["schema"], shapes)
                body = operation.get("requestBody", {})
                for content in body.get("content", {}).values():
                    self._add_request(f"{call} takes body", content["schema"], shapes)
                self._add_required(
                    call, [name for name, one in (parameters | {"body": body}).items() if one.get("required")]
                )
                for status, reply in operation["responses"].items():
                    self.offers.add(f"{call} gives {status}")
                    for content in reply.get("content", {}).values():
                        self._add_reply(f"{call} gives {status} body", content["schema"], shapes)

    def add_tool(self, tool):
        self._add_request(f"mcp {tool['name']} takes arguments", tool["inputSchema"], {})

    def add_command(self, command, parser):
        self.offers.add(command)
        positionals = [action for action in parser._actions if not action.option_strings]
        required = []
        for action in parser._actions:
            names = action.option_strings or [f"argument {positionals.index(action) + 1}"]
            required += names[:1] if action.required else []
            for name in names:
                self.offers.add(f"{command} takes {name}{' alone' if action.nargs == 0 else ''}")
                if isinstance(action, argparse._SubParsersAction):
                    for word, subparser in action.choices.items():
                        self.add_command(f"{command} {word}", subparser)
                else:
                    self.offers.update(f"{command} takes {name} {choice}" for choice in action.choices or ())
        self._add_required(command, required)

    def add_routes(self, patterns, prefix="/"):
        for pattern in patterns:
            path = prefix + str(pattern.pattern).removeprefix("^")
            if hasattr(pattern, "url_patterns"):
                self.add_routes(pattern.url_patterns, path)
            else:
                # What a parameter is called is no part of the address.
                self.offers.add(f"route {re.sub('<[^>]*>', '<>', path)}")

    def add_python(self, name, thing):
        self.offers.add(name)
        if inspect.isfunction(thing):
            self._add_signature(name, thing)
        elif inspect.isclass(thing):
            self._add_class(name, thing)

    def _add_class(self, name, cls):
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        self.offers.update(f"{name}.{field.name}" for field in fields)
        if typing.is_typeddict(cls) or hasattr(cls, "model_fields"):
            self.offers.update(
                f"{name}.{field}" for field in getattr(cls, "model_fields", cls.__annotations__)
            )
        if issubclass(cls, Exception):
            self.offers.update(f"{name} is caught as {base.__name__}" for base in cls.__mro__[1:-2])
            self.offers.update([f"{name} has the code {cls.code}"] if hasattr(cls, "code") else [])
        for member in {member for base in cls.__mro__ if _is_ours(base) for member in vars(base)}:
            value = inspect.getattr_static(cls, member)
            if re.fullmatch(r"[a-z]\w*|__(init|a?enter|a?exit)__", member) and member != "model_config":
                self.add_python(f"{name}.{member}", getattr(value, "__func__", value))

    def _add_signature(self, name, function):
        required = []
        for position, one in enumerate(inspect.signature(function).parameters.values()):
            if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                self.offers.add(f"{name} takes {'*' if one.kind == one.VAR_POSITIONAL else '**'}")
            elif one.name != "self":
                if one.kind != one.POSITIONAL_ONLY:
                    self.offers.add(f"{name} takes {one.name}")
                if one.kind != one.KEYWORD_ONLY:
                    self.offers.add(f"{name} takes {one.name} at position {position}")
                if one.default is one.empty:
                    required.append(one.name)
        self._add_required(name, required)

    def _add_required(self, name, required):
        self.closed.setdefault(f"{name} requires", set()).update(required)

    def _add_request(self, root, schema, shapes):
        for name, shape in _walk(root, schema, shapes):
            self.offers.update(f"{name} as {value}" for value in _values(shape))
            if "properties" in shape:
                self._add_required(name, shape.get("required", []))

    def _add_reply(self, root, schema, shapes):
        for name, shape in _walk(root, schema, shapes):
            self.offers.add(name)
            self.offers.update(f"{name}.{field} always" for field in shape.get("required", []))
            self.offers.update(f"{name} as {json.dumps(value)}" for value in shape.get("enum", []))
            self.closed.setdefault(f"{name} can be", set()).update(_values(shape))


def _walk(name, schema, shapes):
    """Each field of a JSON schema, at any depth, once for each form that it can take."""
    if "$ref" in schema:
        schema = shapes[schema["$ref"].rpartition("/")[2]]
    forms = [form for key in ("anyOf", "oneOf", "allOf") for form in schema.get(key, [])]
    for form in forms:
        yield from _walk(name, form, shapes)
    if not forms:
        yield name, schema
    for field, shape in schema.get("properties", {}).items():
        yield from _walk(f"{name}.{field}", shape, shapes)
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from _walk(name + suffix, schema[key], shapes)


def _values(shape):
    listed = [shape["const"]] if "const" in shape else shape.get("enum", [])
    return [json.dumps(value) for value in listed] or [shape.get("type", "anything")]


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("memadmin.")


def _start_and_list_settings():
    """The variables that the server and the client really read."""
    import django

    environ = type(os.environ)
    with mock.patch.object(environ, "__getitem__", autospec=True, side_effect=environ.__getitem__) as read:
        django.setup()
        import_module("memadmin.client").Client().close()
    names = {call.args[1] for call in read.call_args_list}
    return {name for name in names if name.startswith("MEMADMIN_") or name == "DATABASE_URL"}


def _add_http(surface):
    from django.core.management import call_command
    from django.test import Client
    from django.urls import get_resolver

    key = StringIO()
    call_command(
        "key", "add", "surface", "--scopes", "read,write,vouch,privacy", "--owner", "ana", stdout=key
    )
    headers = {"Authorization": f"Bearer {key.getvalue().strip()}", "Accept": "application/json"}
    client = Client(headers=headers | {"Host": "127.0.0.1"})
    surface.add_api(client.get("/api/v1/openapi.json").json())
    listing = client.post("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, "application/json")
    for tool in listing.json()["result"]["tools"]:
        surface.add_tool(tool)
    surface.add_routes(get_resolver().url_patterns)


def _add_commands(surface):
    from django.core.management import get_commands, load_command_class

    for name, app in get_commands().items():
        if app == "memadmin":
            surface.add_command(
                f"command {name}", load_command_class(app, name).create_parser("memadmin", name)
            )


def _add_python_names(surface):
    shapes = vars(import_module("memadmin.client.shapes"))
    public = PUBLIC_NAMES | {
        "memadmin.client": PUBLIC_NAMES["memadmin.client"] + import_module("memadmin.client").__all__,
        "memadmin.client.shapes": [
            name
            for name, thing in shapes.items()
            if not name.startswith("_") and (_is_ours(thing) or typing.get_origin(thing) is typing.Literal)
        ],
    }
    for module, names in public.items():
        for name in names:
            surface.add_python(f"python {module}.{name}", getattr(import_module(module), name))


def _add_stored_names(surface):
    from django.apps import apps
    from django.conf import settings
    from django.utils.module_loading import import_string

    surface.offers.update(f"job {name}" for name in settings.SCHEDULE)
    for model in apps.get_app_config("memadmin").get_models():
        surface.offers.add(f"model {model.__name__} in the table {model._meta.db_table}")
    # A session names its back end, and is signed with the name of its store's class.
    for path in settings.AUTHENTICATION_BACKENDS:
        import_string(path)
        surface.offers.add(f"auth backend {path}")
    surface.offers.add(f"session salt {import_module(settings.SESSION_ENGINE).SessionStore().key_salt}")


def _main():
    surface = Surface()
    surface.offers.update(f"setting {name}" for name in _start_and_list_settings())
    for add in (_add_http, _add_commands, _add_python_names, _add_stored_names):
        add(surface)
    print(json.dumps(surface.as_json()))


if __name__ == "__main__":
    _main()
