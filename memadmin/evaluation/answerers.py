"""Who answers a task's question: the configured language model, or a command of the team's."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import Protocol

from memadmin.core import limits
from memadmin.core.budget import estimate_tokens
from memadmin.core.errors import Invalid, Unavailable
from memadmin.evaluation.tasks import Task
from memadmin.llm import providers
from memadmin.llm.config import LanguageModel
from memadmin.llm.failures import Cause, ProviderFailed

_ERROR_CHARS = 300
_OUTPUT_BYTES = 16 * limits.MIB
_POLL_SECONDS = 0.1
_SHELL_WORDS = {"|", "||", "&&", "<", ">", ">>", "2>&1", "2>/dev/null"}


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
        # Silence would pass every task that only forbids.
        if not (reply.failure or reply.answer.strip()):
            raise Unavailable("The model's answer was empty.")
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
        if found := _SHELL_WORDS.intersection(self.words):
            raise Invalid(f"The command gets no shell, so {min(found)!r} would not work. Use: sh -c '...'")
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
        status, output, errors = self._run(prompt, os.environ | about)
        text = providers.Reply(output.decode(errors="replace")).answer.strip()
        if status or not text:
            fault = f"ended with status {status}" if status else "printed no answer"
            last = errors.decode(errors="replace").strip().rpartition("\n")[2][:_ERROR_CHARS]
            raise Unavailable(f"The command {fault}. {last}".strip())
        return Answer(text, estimate_tokens(len(prompt)), estimate_tokens(len(output)))

    def _run(self, prompt: bytes, env: dict[str, str]) -> tuple[int, bytes, bytes]:
        pipe = subprocess.PIPE
        # A file, since `communicate` sends no more of its input after a timeout.
        with tempfile.TemporaryFile() as source:
            source.write(prompt)
            source.seek(0)
            with subprocess.Popen(
                self.words, stdin=source, stdout=pipe, stderr=pipe, env=env, start_new_session=True
            ) as child:
                try:
                    output, errors = self._wait(child)
                finally:
                    if child.returncode is None:
                        os.killpg(child.pid, signal.SIGKILL)  # A script's own children too.
        return child.returncode, output, errors

    def _wait(self, child: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
        deadline = time.monotonic() + self.timeout
        while time.monotonic() < deadline:
            try:
                return child.communicate(timeout=_POLL_SECONDS)
            except subprocess.TimeoutExpired as so_far:
                if len(so_far.stdout or b"") + len(so_far.stderr or b"") > _OUTPUT_BYTES:
                    raise Unavailable(
                        f"The command printed over {_OUTPUT_BYTES // limits.MIB} MiB, and was stopped."
                    ) from None
        raise Unavailable(f"The command took over {self.timeout:g} seconds. Raise --timeout.")
