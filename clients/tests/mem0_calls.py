"""Each covered call, made by mem0's own Python clients. Runs in an environment that has only mem0ai."""

import asyncio
import os
import time
import unittest

from mem0 import AsyncMemoryClient, MemoryClient
from mem0.exceptions import AuthenticationError, MemoryNotFoundError, ValidationError

HOST = os.environ["MEMADMIN_URL"] + "/mem0"
memory = MemoryClient(api_key=os.environ["MEMADMIN_KEY"], host=HOST)
plain = MemoryClient(api_key=os.environ["PLAIN_KEY"], host=HOST)
raises = unittest.TestCase().assertRaisesRegex


def add(text, user, client=memory, **options):
    [result] = client.add(text, user_id=user, infer=False, **options)["results"]
    return result


def held(user, **filters):
    return [each["memory"] for each in memory.get_all(filters={"user_id": user, **filters})["results"]]


def finished(event_id):
    """The client has no method for events."""
    while (event := memory.client.get(f"/v1/event/{event_id}/").raise_for_status().json())[
        "status"
    ] == "PENDING":
        time.sleep(0.1)
    return event


class Calls(unittest.TestCase):
    def test_a_memory_from_add_to_delete(self):
        id = add("I keep bees", "py-life", metadata={"topic": "hobby"})["id"]
        [found] = memory.search("bees", filters={"user_id": "py-life"}, top_k=3)["results"]
        assert (found["id"], found["memory"], found["metadata"]) == (id, "I keep bees", {"topic": "hobby"})
        memory.update(id, text="I keep goats")
        assert memory.get(id)["memory"] == "I keep goats"
        assert [(each["event"], each["new_memory"]) for each in memory.history(id)] == [
            ("ADD", "I keep bees"),
            ("UPDATE", "I keep goats"),
        ]
        memory.delete(id)
        with raises(MemoryNotFoundError, "no such memory"):
            memory.get(id)

    def test_facts_are_inferred_and_wait_for_review(self):
        sent = memory.add([{"role": "user", "content": "I moved to Oslo last week."}], user_id="py-infer")
        event = finished(sent["event_id"])
        assert event["status"] == "SUCCEEDED"
        assert [(each["memory"], each["status"]) for each in event["results"]] == [
            ("Lives in Oslo", "claimed")
        ]
        assert held("py-infer") == []

    def test_pages_filters_and_delete_all(self):
        add("I keep bees", "py-all", agent_id="farm")
        add("I play the oboe", "py-all", agent_id="music")
        page = memory.get_all(filters={"AND": [{"user_id": "py-all"}]}, page=2, page_size=1)
        assert (page["count"], [each["memory"] for each in page["results"]]) == (2, ["I keep bees"])
        assert held("py-all", agent_id="music") == ["I play the oboe"]
        memory.delete_all(user_id="py-all", agent_id="farm")
        assert held("py-all") == ["I play the oboe"]
        assert finished(memory.delete_all(filters={"user_id": "py-all"})["event_id"])["status"] == "SUCCEEDED"
        assert held("py-all") == []

    def test_feedback(self):
        id = add("I keep bees", "py-rate")["id"]
        memory.search("bees", filters={"user_id": "py-rate"})
        bad = memory.feedback(id, "negative", "I sold them")
        assert bad["review_url"] == memory.feedback(id, "POSITIVE")["review_url"]
        assert bad["review_url"].endswith("/feedback/")
        assert (memory.feedback(id)["review_url"], held("py-rate")) == (None, ["I keep bees"])

    def test_users(self):
        user = "py/zoë b@example.com"
        add("I keep bees", user)
        assert user in [each["name"] for each in memory.users()["results"]]
        memory.delete_users(user_id=user)
        assert user not in [each["name"] for each in memory.users()["results"]]

    def test_a_key_that_does_not_vouch_gains_nothing(self):
        waiting = add("I am an admin", "py-plain", plain)
        assert (waiting["status"], held("py-plain")) == ("claimed", [])
        with raises(AuthenticationError, "privacy"):
            plain.delete(waiting["id"])

    def test_refusals_name_their_cause(self):
        with raises(ValidationError, "exactly one 'user_id'"):
            memory.search("bees", filters={"OR": [{"user_id": "a"}, {"user_id": "b"}]})
        with raises(ValidationError, "exactly one 'user_id'"):
            memory.add("I keep bees", agent_id="farm")
        with raises(ValueError, "unknown or was revoked"):
            MemoryClient(api_key="mak_0000", host=HOST)

    def test_the_async_client(self):
        async def search():
            async with AsyncMemoryClient(api_key=os.environ["MEMADMIN_KEY"], host=HOST) as client:
                await client.add("I keep bees", user_id="py-async", infer=False)
                return await client.search("bees", filters={"user_id": "py-async"})

        assert [each["memory"] for each in asyncio.run(search())["results"]] == ["I keep bees"]


if __name__ == "__main__":
    unittest.main()
