import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import * as memadmin from "memadmin-client";

const { Memadmin } = memadmin;
const { MEMADMIN_URL } = process.env;
const client = new Memadmin();

/** A client of a server that gives these answers in turn. A null never answers. */
async function scripted(t, answers, options) {
  const requests = [];
  const server = createServer((request, response) => {
    const answer = answers[requests.push(request) - 1];
    if (answer) response.writeHead(answer[0], answer[2]).end(answer[1]);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return [new Memadmin({ url: `http://127.0.0.1:${server.address().port}`, ...options }), requests];
}

test("every call that takes an agent's key has a method that works", async () => {
  const sent = [];
  const api = new Memadmin({
    url: `${MEMADMIN_URL}/api/v1/`,
    fetch(url, init) {
      sent.push(`${init.method} ${new URL(url).pathname.replace(/[\da-f-]{36}|refunds$/, "{}")}`);
      return fetch(url, init);
    },
  });
  const owner = "ts zoë+&b/..";
  const [user, run, key] = [{ owner, source: "user" }, "chat-1", "diet"];
  const observed_at = new Date("2026-03-02T09:30:00Z");

  const { memory } = await api.remember({ ...user, text: "Prefers email", observed_at });
  assert.deepEqual(new Date((await api.getMemory({ owner, id: memory.id })).observed_at), observed_at);
  assert.equal((await api.recall({ owner, query: "email" })).memories[0].id, memory.id);
  assert.match((await api.getContext({ owner, dates: true })).text, /Prefers email/);
  assert.equal((await api.retract({ owner, id: memory.id })).status, "retracted");

  const writes = ["Keeps bees", "Plays the oboe", ""].map((text) => ({ text, source: "agent" }));
  const { results } = await api.rememberMany({ owner, writes });
  assert.deepEqual(
    results.map((each) => each.outcome),
    ["claimed", "claimed", "refused"],
  );
  assert.equal((await api.confirm({ owner, id: results[0].memory.id })).status, "active");
  assert.equal((await api.deny({ owner, id: results[1].memory.id })).status, "rejected");
  const listed = [];
  for await (const each of api.iterMemories({ owner, status: "all", limit: 2 })) listed.push(each.text);
  assert.deepEqual(listed, ["Plays the oboe", "Keeps bees", "Prefers email"]);

  await api.putValue({ ...user, key, value: { source: "garden" } });
  assert.deepEqual((await api.getValue({ owner, key })).items[0].value, { source: "garden" });
  assert.equal((await api.searchValues({ owner })).items.length, 1);
  await api.listKeys({ owner });
  await api.deleteValue({ owner, key });
  assert.deepEqual((await api.getValue({ owner, key })).items, []);

  const path = "/memories/notes.md";
  await api.putPage({ ...user, run, path, text: "Uses pnpm" });
  assert.equal((await api.listPages({ owner })).items[0].path, path);
  assert.match((await api.runMemoryTool({ ...user, run, input: { command: "view", path } })).content, /pnpm/);
  assert.ok((await api.listRevisions({ ...user, folder: "a" })).revisions[path]);
  assert.equal((await api.syncFile({ ...user, folder: "a", path })).text, "Uses pnpm");
  assert.equal((await api.acknowledgeErasures({ folder: "a", erasures: [] })).acknowledged, 0);

  const { id } = await api.addConversation({ owner, run, messages: [{ role: "user", content: "Hello" }] });
  assert.equal((await api.getConversation({ owner, id })).messages, 1);
  await api.appendTranscript({ owner, run, events: [{ role: "user", text: "Where is my parcel?" }] });
  assert.match(JSON.stringify(await api.searchTranscripts({ owner, query: "parcel" })), /my parcel/);
  const feedback = await api.sendFeedback({ owner, run, outcome: "bad", comment: "Too slow" });
  assert.match(feedback.review_url, /\/feedback\/$/);
  await api.endTask({ owner, task: "refund" });
  const { proposal } = await api.proposeRule({ ...user, reason: "They asked", append: "Be brief." });
  const steps = { procedure: "refunds", description: "For a refund.", body: "Pay." };
  assert.equal((await api.proposeRule({ ...user, reason: "Asked", ...steps })).proposal.procedure, "refunds");
  assert.deepEqual((await api.listProcedures({ owner: user.owner, query: "refund" })).items, []);
  await assert.rejects(api.getProcedure({ name: "refunds", owner: user.owner }), /no approved procedure/);
  assert.equal((await api.getProposal({ owner, id: proposal.id })).id, proposal.id);

  assert.equal((await api.putOwner({ owner, name: "Zoë" })).name, "Zoë");
  assert.deepEqual((await api.mergeOwners({ owner, into: `${owner}-in` })).ids, [`${owner}-in`, owner]);
  assert.match((await api.createPortalLink({ owner })).url, /^http/);
  await api.eraseMemory({ owner, id: memory.id });
  const exported = JSON.stringify(await api.exportOwner({ owner }));
  assert.deepEqual([exported.includes("Keeps bees"), exported.includes("Prefers email")], [true, false]);
  const erasure = await api.eraseOwner({ owner });
  assert.equal((await api.getErasure({ id: erasure.id })).id, erasure.id);

  const { paths } = await (await fetch(`${MEMADMIN_URL}/api/v1/openapi.json`)).json();
  const calls = Object.entries(paths)
    .filter(([each]) => !each.includes("/review/"))
    .flatMap(([each, methods]) =>
      Object.keys(methods).map((m) => `${m.toUpperCase()} ${each.replace(/{\w+}/, "{}")}`),
    );
  assert.deepEqual(new Set(sent), new Set(calls));
});

test("an error has the class of its code, and the server's words", async () => {
  await client.eraseOwner({ owner: "ts-erased", stop_remembering: true });
  const error = await client
    .remember({ owner: "ts-erased", text: "Keeps bees", source: "user" })
    .catch((e) => e);
  assert.ok(error instanceof memadmin.Erased && error instanceof memadmin.Refused);
  assert.deepEqual([error.name, error.code, Boolean(error.requestId)], ["Erased", "erased", true]);
  await assert.rejects(client.recall({ owner: "ana", query: "a", limt: 1 }), {
    name: "Invalid",
    message: /limt/,
  });
  await assert.rejects(new Memadmin({ key: "mak_0000" }).getContext({ owner: "ana" }), memadmin.Unauthorized);
});

test("a write whose reply is lost is carried out once", async () => {
  let attempts = 0;
  async function lossy(url, init) {
    const response = await fetch(url, init);
    if (++attempts === 1) throw new TypeError("fetch failed");
    return response;
  }
  const write = { owner: "ts-lost", text: "Keeps bees", source: "user" };
  assert.deepEqual([(await new Memadmin({ fetch: lossy }).remember(write)).outcome, attempts], ["stored", 2]);
  assert.equal((await client.remember(write)).outcome, "repeated");
});

test("the caller's own idempotency key gets the first reply again", async () => {
  const write = () =>
    client.remember({ owner: "ts-own", text: "Keeps bees", source: "user" }, { idempotencyKey: "1" });
  assert.deepEqual(await write(), await write());
});

test("Retry-After is obeyed, up to a minute", async (t) => {
  const [patient] = await scripted(t, [
    [429, "", { "Retry-After": "1" }],
    [200, '{"text": "ok"}'],
  ]);
  const start = performance.now();
  assert.equal((await patient.getContext()).text, "ok");
  assert.ok(performance.now() - start > 900);
  const [impatient, requests] = await scripted(t, [[429, "", { "Retry-After": "61" }]]);
  await assert.rejects(impatient.getContext(), memadmin.RateLimited);
  assert.equal(requests.length, 1);
});

test("retries run out", async (t) => {
  const [api, requests] = await scripted(t, Array(4).fill([502, "<html>", { "Retry-After": "0" }]));
  await assert.rejects(api.getContext(), memadmin.Unavailable);
  assert.equal(requests.length, 3);
});

test("another server's reply, or a redirect, is an error and is not retried", async (t) => {
  for (const answer of [
    [200, "<html>"],
    [301, "", { Location: "/" }],
    [500, "{}"],
  ]) {
    const [api, requests] = await scripted(t, [answer]);
    await assert.rejects(api.getContext(), { code: "unexpected_reply", status: answer[0] });
    assert.equal(requests.length, 1);
  }
});

test("a call times out, and can be aborted while it waits", async (t) => {
  const [slow] = await scripted(t, [null], { timeoutMs: 50, retries: 0 });
  await assert.rejects(slow.getContext(), memadmin.TimedOut);
  for (const answer of [null, [429, "", { "Retry-After": "60" }]]) {
    const [api] = await scripted(t, [answer]);
    await assert.rejects(api.getContext({}, { signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });
  }
});

test("bad settings and ids are refused before anything is sent", async () => {
  assert.throws(() => new Memadmin({ url: "127.0.0.1:8000" }), /http:\/\//);
  assert.throws(() => new Memadmin({ key: "mak_…" }), /Copy it again/);
  for (const id of [undefined, "", ".."]) await assert.rejects(client.eraseMemory({ id }), /needs an id/);
});
