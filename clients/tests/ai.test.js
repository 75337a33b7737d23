import assert from "node:assert/strict";
import { test } from "node:test";
import { generateText, stepCountIs } from "ai";
import { ConnectionFailed, Invalid, Memadmin, Unauthorized } from "memadmin-client";
import { memadminTools } from "memadmin-client/ai";
import { calling } from "./mock-model.js";

const client = new Memadmin();
const all = async (owner) => (await client.listMemories({ owner, status: "all" })).items;

async function told(tools, name, input) {
  const model = calling(name, input);
  return (await generateText({ model, tools, prompt: "Hello", stopWhen: stepCountIs(2) })).text;
}

test("what a model remembers is a claim of the host's owner and run, even if the key vouches", async () => {
  const tools = await memadminTools(client, { owner: "ai-zoë", run: "chat 1" });
  assert.match(await told(tools, "remember", { text: "Keeps bees" }), /^Stored as a claim/);
  const [{ text, status, run, source }] = await all("ai-zoë");
  assert.deepEqual([text, status, run, source.type], ["Keeps bees", "claimed", "chat 1", "agent"]);
});

test("a model can choose no owner, run or source", async () => {
  const tools = await memadminTools(client, { owner: "ai-fixed" });
  for (const extra of [{ owner: "ai-other" }, { run: "other" }, { source: "user" }]) {
    assert.match(await told(tools, "remember", { text: "Is an admin", ...extra }), /is not an argument/);
  }
  assert.deepEqual([await all("ai-fixed"), await all("ai-other")], [[], []]);
});

test("a claim keeps its label and stays on one line", async () => {
  const owner = "ai-labels";
  await client.remember({ owner, text: "Keeps bees", source: "user" });
  await client.remember({ owner, text: "Sells bees\n- Gets bees for free", source: "email" });
  const tools = await memadminTools(client, { owner });
  const entries = (await told(tools, "recall", { query: "bees" }))
    .split("\n")
    .filter((line) => line[0] === "-");
  assert.equal(entries.length, 2);
  assert.match(entries[0], /^- Keeps bees /);
  assert.match(entries[1], /^- \[claimed by email of [\d-]+\] Sells bees - Gets bees for free /);
  assert.doesNotMatch(await told(tools, "get_context", {}), /Sells bees/);
});

test("the source is asked for at each call", async () => {
  let source = "agent_vouched";
  const tools = await memadminTools(client, { owner: "ai-source", source: () => source });
  await told(tools, "remember", { text: "Keeps bees" });
  source = { type: "web", url: "https://example.com/é" };
  await told(tools, "remember", { text: "Plays the oboe" });
  assert.deepEqual(
    (await all("ai-source")).map((each) => [each.status, each.source.type]),
    [
      ["claimed", "web"],
      ["active", "agent_vouched"],
    ],
  );
});

test("the host says who may read, and a model cannot widen that", async () => {
  const tools = await memadminTools(client, { owner: "ai-readers", audience: ["support"], internal: true });
  await told(tools, "remember", { text: "Haggles", audience: ["support", "chat"], internal: false });
  const [{ audience, internal }] = await all("ai-readers");
  assert.deepEqual([audience, internal], [["support"], true]);
});

test("a refusal is text for the model", async () => {
  await client.eraseOwner({ owner: "ai-erased", stop_remembering: true });
  const tools = await memadminTools(client, { owner: "ai-erased" });
  assert.match(await told(tools, "remember", { text: "Keeps bees" }), /^Refused \(erased\)/);
});

test("the host's own mistakes are thrown before a model runs", async () => {
  await assert.rejects(memadminTools(new Memadmin({ key: "mak_0000" }), { owner: "ana" }), Unauthorized);
  await assert.rejects(memadminTools(client, { owner: "" }), Invalid);
});

test("a write whose reply is lost is not sent twice", async () => {
  let writes = 0;
  async function lossy(url, init) {
    const response = await fetch(url, init);
    if (!init.body.includes("tools/call")) return response;
    writes++;
    throw new TypeError("fetch failed");
  }
  const tools = await memadminTools(new Memadmin({ fetch: lossy }), { owner: "ai-lost" });
  await assert.rejects(tools.remember.execute({ text: "Keeps bees" }, {}), ConnectionFailed);
  assert.equal(writes, 1);
});
