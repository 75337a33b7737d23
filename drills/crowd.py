"""Twelve writers and four reviewers on one server. They keep a record of what it acknowledged."""

import itertools
import json
import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests.fixtures.processes import MANAGE, submit, wait_for

WRITERS, REVIEWERS, OWNERS = 12, 4, 4
# Each member stops by itself after this much, whatever becomes of the drill.
MOST_TURNS, MOST_SECONDS = 5_000, 600
UNLIMITED = {"MEMADMIN_RATE_LIMIT": "0"}


class Crowd:
    def __init__(self, installation, server, seed):
        self.installation, self.server, self._seed = installation, server, seed
        self.key = installation.output("key", "add", "support", "--scopes", "read,write,vouch,privacy")
        self._sessions = [self._sign_in(f"reviewer{number}@example.com") for number in range(2)]
        # Each by the memory's id. What is `being_` done may or may not have happened.
        self.written, self.decided, self.erased, self.being_approved, self.being_erased = {}, {}, [], [], []
        self.replies, self.outages = Counter(), Counter()
        self._claims, self._numbers, self._lock = deque(maxlen=20), itertools.count(), threading.Lock()

    def _sign_in(self, email):
        self.installation.output("user", "add", email, "--role", "reviewer")
        with self.server.client() as browser:
            submit(browser, self.installation.output("user", "link", email))
            return dict(browser.cookies)

    @contextmanager
    def at_work(self):
        stop = threading.Event()
        roles = [self._write] * WRITERS + [self._review] * REVIEWERS
        with ThreadPoolExecutor(len(roles)) as pool:
            members = [pool.submit(self._work, role, number, stop) for number, role in enumerate(roles)]
            try:
                yield
            finally:
                stop.set()
        for member in members:
            member.result()

    def wait_for_writes(self, count):
        wanted = len(self.written) + count
        wait_for(lambda: len(self.written) >= wanted, 300)

    def _work(self, role, number, stop):
        chance, deadline = (
            random.Random(f"{self._seed} {next(self._numbers)}"),
            time.monotonic() + MOST_SECONDS,
        )
        headers = {"Authorization": f"Bearer {self.key}"} if number < WRITERS else {}
        cookies = {} if number < WRITERS else self._sessions[number % len(self._sessions)]
        options = {
            "timeout": 120,
            "trust_env": False,
            "verify": False,
            "event_hooks": {"response": [self._count]},
        }
        with httpx.Client(base_url=self.server.url, headers=headers, cookies=cookies, **options) as client:
            for _ in range(MOST_TURNS):
                answered = False
                with suppress(httpx.TransportError):
                    answered = role(client, chance)
                if stop.wait(0 if answered else 0.1) or time.monotonic() > deadline:
                    return

    def _count(self, response):
        response.read()
        with self._lock:
            self.replies[response.status_code] += 1
            if response.status_code == 503 and response.url.path.startswith("/api/"):
                self.outages[response.json()["code"], response.json()["detail"]] += 1

    def _write(self, client, chance):
        owner, number = chance.randrange(OWNERS), next(self._numbers)
        source, shape = (
            chance.choice(("user", "email")),
            chance.choices(("fact", "page", "erased"), (20, 5, 1))[0],
        )
        body = {"owner": f"owner-{owner}", "text": f"Said zq{owner}x{number}z", "source": {"type": source}}
        if shape == "page":
            place = {"path": f"/memories/{chance.randrange(4)}.md", "run": f"run-{number}"}
            response = client.put("/api/v1/pages", json=body | place)
        else:
            place = {"subject": f"topic {chance.randrange(6)}"} if shape == "fact" else {}
            response = client.post("/api/v1/memories", json=body | place)
        if response.status_code != 201:
            return False
        memory_id = response.json()["memory"]["id"]
        self.written[memory_id] = body
        if shape == "erased":
            self.being_erased.append(memory_id)
            if client.delete(f"/api/v1/memories/{memory_id}", params={"owner": body["owner"]}).is_success:
                self.erased.append(memory_id)
        elif source == "email":
            self._claims.append(memory_id)
        return True

    def _review(self, client, chance):
        """Reviewers choose among the few newest claims, so they collide with each other and with writers."""
        if not (newest := list(self._claims.copy())[-4:]):
            return False
        memory_id, decision = chance.choice(newest), chance.choice(("approve", "reject"))
        page = client.get(f"/claims/{memory_id}/").text
        form = dict(re.findall(r'name="(csrfmiddlewaretoken|seen)" value="(\w+)"', page))
        if len(form) < 2:
            return False
        if decision == "approve":
            self.being_approved.append(memory_id)
        response = client.post(f"/claims/{memory_id}/{decision}/", data=form)
        if response.headers.get("Location", "").startswith("/claims/"):
            with self._lock:
                assert memory_id not in self.decided, "Two reviewers both won."
                self.decided[memory_id] = decision
        return True

    def check_the_aftermath(self):
        """Returns the figures."""
        assert [status for status in self.replies if status >= 500 and status != 503] == [], self.server.log[
            -4000:
        ]
        assert self.decided, "No decision was made, so none was checked."
        assert self.erased, "Nothing was erased, so no erasure was checked."
        names = ("written", "decided", "erased", "being_approved", "being_erased")
        result = subprocess.run(
            [sys.executable, "-m", "drills.aftermath"],
            input=json.dumps({name: getattr(self, name) for name in names}),
            env=self.installation.env | {"DJANGO_SETTINGS_MODULE": "memadmin.settings"},
            cwd=MANAGE.parent,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert result.returncode == 0, result.stderr
        self.installation.output("audit", "verify")
        return (
            f"acknowledged and kept: {len(self.written):,} writes, {len(self.decided):,} decisions, "
            f"{len(self.erased):,} erasures; {result.stdout.strip()}; replies: {dict(sorted(self.replies.items()))}"
        )
