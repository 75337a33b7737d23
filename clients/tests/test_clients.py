"""The clients that need Node or mem0ai. `.ci/check-clients` installs them and runs this."""

import json
import re
from pathlib import Path

import pytest

from memadmin.client.errors import BY_CODE
from memadmin.web.staff.settings.snippets import code_snippets

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
COMMANDS = {
    "python": ["python", "-c"],
    "js": ["node", "--import", "./mock-provider.js", "--input-type=module", "--eval"],
}


def examples(path, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / path).read_text(), re.DOTALL)


def texts(server, owner):
    listed = server.http.get("/api/v1/memories", params={"owner": owner, "status": "all"})
    return [memory["text"] for memory in listed.raise_for_status().json()["items"]]


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.test.js")))
def test_in_node(run, name):
    run("node", name)


def test_mem0_in_python(run):
    run("python", HERE / "mem0_calls.py")


def test_both_clients_have_the_same_errors(run):
    script = """
        import { ERRORS_BY_CODE } from "memadmin-client";
        console.log(JSON.stringify([...ERRORS_BY_CODE].map(([code, kind]) => [code, kind.name])));
    """
    assert dict(json.loads(run(*COMMANDS["js"], script))) == {
        code: kind.__name__ for code, kind in BY_CODE.items()
    }


@pytest.mark.parametrize(
    ("name", "language"), [("mem0 (Python)", "python"), ("mem0 (npm)", "js"), ("TypeScript", "js")]
)
def test_a_snippet_on_the_key_screen_writes_a_memory(server, run, name, language):
    owner = f'Zoë "{name}"'
    [snippet] = [each for each in code_snippets(server.url, server.plain_key, owner) if each.client == name]
    run(*COMMANDS[language], snippet.text, MEMADMIN_KEY="")
    assert len(texts(server, owner)) == 1


@pytest.mark.parametrize(
    ("path", "language"),
    [
        ("docs/reference/mem0.md", "python"),
        ("docs/reference/mem0.md", "js"),
        ("docs/reference/typescript.md", "js"),
    ],
)
def test_each_example_in_the_docs_writes_a_memory(server, run, path, language):
    assert examples(path, language)
    for number, code in enumerate(examples(path, language)):
        owner = f"{path} {language} {number}"
        code = code.replace('"ana"', json.dumps(owner))
        run(*COMMANDS[language], code, MEM0_API_KEY=server.key)
        assert len(texts(server, owner)) == 1


def test_the_readmes_line_is_from_an_example_that_is_run():
    assert examples("README.md", "python")[0] in examples("docs/reference/mem0.md", "python")[0]
