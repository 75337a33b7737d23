// Compiled against the packed client, and never run.
import { generateText } from "ai";
import { type Conversation, Memadmin, type Memory } from "memadmin-client";
import { memadminTools } from "memadmin-client/ai";

const client = new Memadmin();
const write = { text: "Keeps bees", source: "user", expires_at: new Date() };

export const memory: Memory | null = (await client.remember(write)).memory;
export const confirmed: Memory = await client.confirm({ id: "1", run: "chat" });
export const sent: Conversation = await client.addConversation({
  messages: [{ role: "user", content: "Hi" }],
});
export const context: string = (await client.getContext()).text;
await client.rememberMany({ writes: [write, { text: "Sells honey", source: { type: "web", ref: "1" } }] });
await generateText({ model: "any", prompt: "Hi", tools: await memadminTools(client, { owner: "ana" }) });

// @ts-expect-error: a write names its source.
await client.remember({ text: "Keeps bees" });
// @ts-expect-error: no such field.
await client.recall({ query: "bees", limt: 3 });
// @ts-expect-error: no such status.
await client.listMemories({ status: "lost" });
// @ts-expect-error: it needs an id.
await client.getMemory({});
// @ts-expect-error: the reply has no such field.
(await client.recall({ query: "bees" })).results;
