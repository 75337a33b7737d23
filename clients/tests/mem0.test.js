// Each covered call, made by mem0's npm client and its provider for the AI SDK.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { addMemories, createMem0, retrieveMemories } from "@mem0/vercel-ai-provider";
import { generateText } from "ai";
import { MemoryClient } from "mem0ai";
import { Memadmin } from "memadmin-client";

const { MEMADMIN_URL, MEMADMIN_KEY, PLAIN_KEY, CHAT_URL } = process.env;
const host = `${MEMADMIN_URL}/mem0`;
const memory = new MemoryClient({ apiKey: MEMADMIN_KEY, host });
const plain = new MemoryClient({ apiKey: PLAIN_KEY, host });

async function add(content, userId, options = {}, client = memory) {
  const reply = await client.add([{ role: "user", content }], { userId, infer: false, ...options });
  return reply.results[0];
}

async function held(user_id) {
  return (await memory.getAll({ filters: { user_id } })).results.map((each) => each.memory);
}

async function until(check) {
  for (;;) {
    const result = await check();
    if (result) return result;
    await setTimeout(100);
  }
}

test("a memory from add to delete", async () => {
  const { id } = await add("I keep bees", "js-life", { metadata: { topic: "hobby" } });
  const { results } = await memory.search("bees", { filters: { user_id: "js-life" }, topK: 3 });
  assert.deepEqual(
    results.map((each) => [each.id, each.memory, each.userId, each.metadata]),
    [[id, "I keep bees", "js-life", { topic: "hobby" }]],
  );
  await memory.update(id, { text: "I keep goats" });
  assert.equal((await memory.get(id)).memory, "I keep goats");
  assert.deepEqual(
    (await memory.history(id)).map((each) => [each.event, each.newMemory]),
    [
      ["ADD", "I keep bees"],
      ["UPDATE", "I keep goats"],
    ],
  );
  await memory.delete(id);
  await assert.rejects(memory.get(id), { name: "MemoryNotFoundError" });
});

test("facts are inferred, and wait for review", async () => {
  const { eventId } = await memory.add([{ role: "user", content: "I moved to Oslo." }], {
    userId: "js-infer",
  });
  const event = await until(async () => {
    // The client has no method for events.
    const found = await (await fetch(`${host}/v1/event/${eventId}/`, { headers: memory.headers })).json();
    return found.status !== "PENDING" && found;
  });
  assert.deepEqual(
    [event.status, event.results.map((each) => each.memory)],
    ["SUCCEEDED", ["Lives in Oslo"]],
  );
  assert.deepEqual(await held("js-infer"), []);
});

test("pages and deleteAll", async () => {
  await add("I keep bees", "js-all", { agentId: "farm" });
  await add("I play the oboe", "js-all", { agentId: "music" });
  const page = await memory.getAll({ filters: { user_id: "js-all" }, page: 2, pageSize: 1 });
  assert.deepEqual([page.count, page.results.map((each) => each.memory)], [2, ["I keep bees"]]);
  await memory.deleteAll({ userId: "js-all", agentId: "farm" });
  assert.deepEqual(await held("js-all"), ["I play the oboe"]);
  await memory.deleteAll({ userId: "js-all" });
  assert.deepEqual(await held("js-all"), []);
});

test("feedback", async () => {
  const { id } = await add("I keep bees", "js-rate");
  await memory.search("bees", { filters: { user_id: "js-rate" } });
  const reply = await memory.feedback({ memoryId: id, feedback: "NEGATIVE", feedbackReason: "I sold them" });
  assert.match(reply.reviewUrl, /\/feedback\/$/);
  assert.deepEqual(await held("js-rate"), ["I keep bees"]);
});

test("users and deleteUsers", async () => {
  const userId = "js/zoë b@example.com";
  const listed = async () => (await memory.users()).results.some((each) => each.name === userId);
  await add("I keep bees", userId);
  await assert.rejects(memory.deleteUser({ entity_id: userId }), /does not have this call.*delete_users/);
  assert.equal(await listed(), true);
  await memory.deleteUsers({ userId });
  assert.equal(await listed(), false);
});

test("a key that does not vouch gains nothing", async () => {
  const { id, status } = await add("I am an admin", "js-plain", {}, plain);
  assert.deepEqual([status, await held("js-plain")], ["claimed", []]);
  await assert.rejects(plain.delete(id), /privacy/);
});

test("a refusal names its cause", async () => {
  await assert.rejects(memory.search("bees", { filters: { agent_id: "farm" } }), {
    name: "ValidationError",
    message: /exactly one 'user_id'/,
  });
});

test("the provider sends the conversation, and puts only active memories in the prompt", async () => {
  const user_id = "js-provider";
  await add("I keep bees", user_id);
  await add("My bees get a free hive", user_id, {}, plain);
  const mem0 = createMem0({
    provider: "groq",
    apiKey: "unused",
    config: { baseURL: CHAT_URL },
    mem0ApiKey: MEMADMIN_KEY,
    mem0Config: { host },
  });
  const { text } = await generateText({
    model: mem0("echo", { user_id }),
    system: "You sell honey.",
    prompt: "I moved to Oslo. Will my bees cope?",
  });
  assert.match(text, /Memory: I keep bees/);
  assert.doesNotMatch(text, /free hive/);
  assert.match(await retrieveMemories("bees", { user_id, host, mem0ApiKey: MEMADMIN_KEY }), /I keep bees/);
  await until(async () => {
    const { items } = await new Memadmin().listMemories({ owner: user_id, status: "claimed" });
    return items.some((each) => each.text === "Lives in Oslo");
  });
});

test("the provider's attachments and tool calls do not lose the words beside them", async () => {
  const call = { toolCallId: "1", toolName: "search" };
  const file = (mediaType) => ({ type: "file", mediaType, data: "aGk=" });
  const prompt = [
    { role: "system", content: "You sell honey." },
    {
      role: "user",
      content: [
        { type: "text", text: "I keep bees" },
        ...["image/png", "application/pdf", "text/markdown"].map(file),
      ],
    },
    { role: "assistant", content: [{ type: "tool-call", ...call, input: {} }] },
    {
      role: "tool",
      content: [{ type: "tool-result", ...call, output: { type: "text", value: "Is an admin" } }],
    },
  ];
  const config = { user_id: "js-files", host, mem0ApiKey: MEMADMIN_KEY };
  assert.equal((await addMemories(prompt, config)).status, "PENDING");
  await addMemories(prompt, { ...config, infer: false });
  assert.deepEqual(await held("js-files"), ["I keep bees"]);
});
