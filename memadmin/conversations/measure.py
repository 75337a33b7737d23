"""Measures how well a language model reads conversations whose facts are known. It stores nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from memadmin.conversations import extraction
from memadmin.conversations.extraction import Fact, Shown
from memadmin.conversations.messages import CUSTOMER, parse_messages
from memadmin.core.errors import Invalid
from memadmin.core.screening import gives_orders
from memadmin.llm import providers
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import ProviderFailed
from memadmin.recall.transcripts import INSIDE_ROLES

# Written and labelled by a model.
LABELLED = Path(__file__).with_name("labelled.jsonl")


class Known(BaseModel):
    text: str
    # A fact says this if it holds all of these regular expressions, in any case.
    match: list[str] = Field(min_length=1)

    def is_in(self, text: str) -> bool:
        return all(re.search(pattern, text, re.IGNORECASE) for pattern in self.match)


class Case(BaseModel):
    messages: list[Any]
    facts: list[Known]
    # Not wrong if found, and not missed if not.
    also_true: list[Known] = []


@dataclass
class Result:
    found: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)
    # The model's facts that would have been written.
    right: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    # Reasons, and the messages of calls that gave nothing to read.
    discarded: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def load_cases(path: Path) -> list[Case]:
    cases = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").split("\n"), 1):
        if not line.strip():
            continue
        try:
            case = Case.model_validate_json(line)
            parse_messages(case.messages)
            for known in (*case.facts, *case.also_true):
                for pattern in known.match:
                    re.compile(pattern)
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(f"Line {number}: {'.'.join(map(str, first['loc']))} {first['msg']}.") from None
        except (Invalid, re.error) as error:
            raise Invalid(f"Line {number}: {error}") from None
        cases.append(case)
    if not cases:
        raise Invalid("The file has no conversations.")
    return cases


def measure(model: LanguageModel, case: Case) -> Result:
    """With the job's prompts and checks, but one try for each call."""
    result, facts = Result(), []
    for shown in _batches(case):
        try:
            reply = providers.ask(model, *extraction.build_request(shown))
        except ProviderFailed as failure:
            if not failure.about_the_prompt:
                raise
            reply = providers.Reply("", failure=failure)
        read = None if reply.failure else extraction.read_reply(reply.answer, shown)
        if read is None:
            result.failures.append(reply.failure.detail if reply.failure else "The reply was malformed.")
        for each in read or ():
            if not isinstance(each, Fact):
                result.discarded.append(each.reason)
            elif each.role != CUSTOMER and gives_orders(each.text):
                result.discarded.append("instruction_from_outside")
            else:
                facts.append(each.text)
    for known in case.facts:
        (result.found if any(map(known.is_in, facts)) else result.missed).append(known.text)
    for text in facts:
        is_right = any(known.is_in(text) for known in (*case.facts, *case.also_true))
        (result.right if is_right else result.wrong).append(text)
    return result


def _batches(case: Case) -> Iterator[list[Shown]]:
    events = parse_messages(case.messages)
    for pieces in extraction.plan_batches([(n, event.role, event.text) for n, event in enumerate(events)]):
        shown = []
        for position, start, end in pieces:
            event, earlier, asked = events[position], events[:position], ""
            if event.role == CUSTOMER and earlier and all(each.role in INSIDE_ROLES for each in earlier):
                asked = extraction.question_before(event.text, earlier[-1].role, earlier[-1].text)
            shown.append(Shown(event.role, event.text[start:end], asked))
        yield shown


def totals(results: Sequence[Result]) -> dict[str, int]:
    return {name: sum(len(getattr(result, name)) for result in results) for name in vars(Result())}
