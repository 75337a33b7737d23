/**
 * Tools for the Vercel AI SDK. They are the server's MCP tools, so that one place decides what a model is
 * told, and how stored text is labelled and escaped.
 */

import { type JSONSchema7, jsonSchema, type Tool, tool } from "ai";
import type { Memadmin } from "./client.js";
import { MemadminError } from "./errors.js";
import type { Source } from "./types.js";

/** Set by your code. The model has no way to choose any of these. */
export interface ToolOptions {
  /** A key that is bound to an owner may leave it out. */
  owner?: string;
  /** The conversation. By default, one run for each key and day. */
  run?: string;
  /** The task whose working notes are read and written. */
  task?: string;
  /** By default "agent", whose writes wait for review. A function is asked at each call. */
  source?: Source | (() => Source);
  /** The only agents that may read what is written. By default, the agent's own default. */
  audience?: string[];
  /** Keeps what is written off the owner's portal. */
  internal?: boolean;
}

/** The MCP tools, such as `remember`, `recall` and `get_procedure`: those that the key's scopes allow. */
export type MemadminTools = Record<string, Tool<Record<string, unknown>, string>>;

interface Described {
  name: string;
  description: string;
  inputSchema: JSONSchema7;
  annotations: { readOnlyHint: boolean };
}

/** Asks the server for its tools. A refusal, or a mistake in the arguments, comes back as text for the model. */
export async function memadminTools(client: Memadmin, options: ToolOptions = {}): Promise<MemadminTools> {
  async function ask<T>(method: string, params: object, reads: boolean, signal?: AbortSignal): Promise<T> {
    const { result, error } = await client.connection.send<{ result?: T; error?: { message: string } }>({
      method: "POST",
      path: "/mcp",
      body: { jsonrpc: "2.0", id: 1, method, params },
      headers: { Accept: "application/json, text/event-stream", ...hostHeaders(options) },
      signal,
      // MCP has no idempotency key.
      repeatable: reads,
    });
    if (!result) throw new MemadminError(error?.message ?? "The server did not answer as memadmin does.");
    return result;
  }

  const asTool = ({ name, description, inputSchema, annotations }: Described) =>
    tool({
      description,
      inputSchema: jsonSchema<Record<string, unknown>>(inputSchema),
      async execute(input, { abortSignal }) {
        const { content } = await ask<{ content: { text: string }[] }>(
          "tools/call",
          { name, arguments: input },
          annotations.readOnlyHint,
          abortSignal,
        );
        return content.map((part) => part.text).join("\n");
      },
    });

  const { tools } = await ask<{ tools: Described[] }>("tools/list", {}, true);
  return Object.fromEntries(tools.map((described) => [described.name, asTool(described)]));
}

function hostHeaders({ owner, run, task, source, audience, internal }: ToolOptions): Record<string, string> {
  const current = typeof source === "function" ? source() : source;
  const { type, ref, sender, url } = typeof current === "object" ? current : { type: current };
  const values = {
    Owner: owner,
    Run: run,
    Task: task,
    Source: type,
    "Source-Ref": ref || null,
    "Source-Sender": sender || null,
    "Source-Url": url || null,
    Audience: audience?.length ? audience.join(",") : null,
    Internal: internal,
  };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value == null ? [] : [[`X-Memadmin-${name}`, `UTF-8''${encodeURIComponent(value)}`]],
    ),
  );
}
