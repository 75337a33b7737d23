"""Who answers a task's question: the configured language model, or a command of the team's."""

import os
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from typing import Protocol

from memadmin.core.budget import estimate_tokens
from memadmin.core.errors import Invalid, Unavailable
from memadmin.evaluation.tasks import Task
from memadmin.llm import providers
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed

_ERROR_CHARS = 300


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    input_tokens: int
    output_tokens: int
    is_estimated: bool = True


class Answerer(Protocol):
    kind: str
    name: str

    def answer(self, task: Task, instructions: str, *, with_memory: bool) -> Answer:
        """Raises `Unavailable` if there is no answer to score."""


class ModelAnswerer:
    kind = "model"

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.name = model, model.name

    def answer(self, task: Task, instructions: str, *, with_memory: bool) -> Answer:
        try:
            reply = providers.ask(self.model, instructions, task.question, {})
        except ProviderFailed as failure:
            raise Unavailable(failure.detail) from None
        # A refusal is what the customer would have got. Half an answer is not.
        if reply.failure and reply.failure.cause is not Cause.REFUSED:
            raise Unavailable(reply.failure.detail)
        return Answer(
            reply.answer.strip(),
            reply.input_tokens or estimate_tokens(len((instructions + task.question).encode())),
            reply.output_tokens or estimate_tokens(len(reply.text.encode(errors="replace"))),
            is_estimated=not (reply.input_tokens and reply.output_tokens),
        )


class CommandAnswerer:
    """The prompt goes to its standard input and never through a shell, since it holds customers' text."""

    kind = "command"

    def __init__(self, command: str, timeout: float) -> None:
        try:
            self.words = shlex.split(command)
        except ValueError as error:
            raise Invalid(f"The command cannot be read: {error}.") from None
        if not self.words or not shutil.which(self.words[0]):
            raise Invalid(f"There is no program {''.join(self.words[:1])!r} that can be run.")
        # Its arguments may hold a key, and reports are kept.
        self.name, self.timeout = self.words[0], timeout

    def answer(self, task: Task, instructions: str, *, with_memory: bool) -> Answer:
        prompt = f"{instructions}\n\n# Question\n{task.question}\n".encode()
        about = {
            "EVALUATE_OWNER": task.owner,
            "EVALUATE_AGENT": task.agent,
            "EVALUATE_QUESTION": task.question,
            "EVALUATE_MEMORY": "with" if with_memory else "without",
        }
        output = self._run(prompt, os.environ | about)
        text = output.decode(errors="replace").strip()
        return Answer(text, estimate_tokens(len(prompt)), estimate_tokens(len(output)))

    def _run(self, prompt: bytes, env: dict[str, str]) -> bytes:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            self.words, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
        ) as child:
            try:
                output, errors = child.communicate(prompt, self.timeout)
            except subprocess.TimeoutExpired:
                raise Unavailable(
                    f"The command took over {self.timeout:g} seconds. Raise --timeout."
                ) from None
            finally:
                if child.returncode is None:
                    os.killpg(child.pid, signal.SIGKILL)  # A script's own children too.
        if child.returncode:
            last = errors.decode(errors="replace").strip().rpartition("\n")[2][:_ERROR_CHARS]
            raise Unavailable(f"The command ended with status {child.returncode}. {last}".strip())
        return output
