"""Prints the OpenAPI schema of the calls that take an agent's key, for `npm run generate`."""

import json
import os
import re
from typing import Any

import django


def schemas_used_by(part: object, schemas: dict[str, Any], used: set[str]) -> set[str]:
    for name in set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(part))) - used:
        used.add(name)
        schemas_used_by(schemas[name], schemas, used)
    return used


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from memadmin.api.app import api

    document = api.get_openapi_schema(path_prefix="/")
    paths = {path: calls for path, calls in document["paths"].items() if not path.startswith("/review/")}
    schemas = document["components"]["schemas"]
    used = {name: schemas[name] for name in sorted(schemas_used_by(paths, schemas, set()))}
    print(json.dumps({**document, "paths": paths, "components": {"schemas": used}}))


if __name__ == "__main__":
    main()
