import { Connection, type ConnectionOptions } from "./connection.js";
import type { Call, CallOptions, Fields, Memory, Method, Path } from "./types.js";

const PAGE_ROWS = 200;
type Given = Record<string, unknown>;

/** Every call that takes an agent's key. Fields and replies have the HTTP API's names. */
export class Memadmin {
  /** @internal */
  readonly connection: Connection;

  constructor(options: ConnectionOptions = {}) {
    this.connection = new Connection(options);
  }

  /** Write a fact. It is active if its source is trusted and the key may vouch, and a claim otherwise. */
  remember = this.#call("post", "/memories");
  /** Up to 200 writes. A refusal is one of the results, and is not thrown. */
  rememberMany = this.#call("post", "/memories/batch");
  /** One page of facts and pages, newest first. */
  listMemories = this.#call("get", "/memories");
  getMemory = this.#call("get", "/memories/{memory_id}");
  /** Relay that the owner says a claimed fact is true. */
  confirm = this.#call("post", "/memories/{memory_id}/confirm");
  /** Relay that the owner says a claimed fact is false. */
  deny = this.#call("post", "/memories/{memory_id}/deny");
  /** Withdraw a memory. It stays in the history. */
  retract = this.#call("post", "/memories/{memory_id}/retract");

  /** The best active memories for a query, with labelled claims beside them. */
  recall = this.#call("post", "/recall", { reads: true });
  /** What a run loads at its start. `text` is ready for a system prompt. */
  getContext = this.#call("get", "/context");
  /** Expire a task's working notes. */
  endTask = this.#call("post", "/tasks/end");

  /** Have messages read for facts, in the background. Those sent before are skipped. */
  addConversation = this.#call("post", "/conversations");
  getConversation = this.#call("get", "/conversations/{id}");
  appendTranscript = this.#call("post", "/transcripts");
  /** Search raw history, which nobody has reviewed. */
  searchTranscripts = this.#call("post", "/transcripts/search", { reads: true });
  /** Say how a run turned out. Staff look into a bad one; no memory changes until they do. */
  sendFeedback = this.#call("post", "/feedback");

  /** Write a JSON object as the fact with this key. */
  putValue = this.#call("put", "/values");
  /** One item or none. A value that waits for review is given only to the run that wrote it. */
  getValue = this.#call("get", "/values");
  searchValues = this.#call("post", "/values/search", { reads: true });
  listKeys = this.#call("get", "/values/keys");
  /** Retract a key's value. It stays in the history. */
  deleteValue = this.#call("delete", "/values");

  /** Carry out one command of Anthropic's memory tool, as the model sent it. */
  runMemoryTool = this.#call("post", "/memory-tool");
  listPages = this.#call("get", "/pages");
  putPage = this.#call("put", "/pages");
  listRevisions = this.#call("post", "/sync/revisions", { reads: true });
  acknowledgeErasures = this.#call("post", "/sync/acknowledgements");
  syncFile = this.#call("post", "/sync/file");

  /** Ask an admin to change a playbook. Give `append`, or `old` with `new`; or `procedure`, `description` and `body`. */
  proposeRule = this.#call("post", "/proposals");
  getProposal = this.#call("get", "/proposals/{proposal_id}");
  /** Names and descriptions. With `query`, the best match comes first. */
  listProcedures = this.#call("get", "/procedures");
  /** One procedure with its body. The use is recorded, and the outcome of `run` counts for it. */
  getProcedure = this.#call("get", "/procedures/{name}");

  putOwner = this.#call("put", "/owners");
  /** Make two owners one person, as when a visitor signs in. Only staff can split them again. */
  mergeOwners = this.#call("post", "/owners/merge");
  /** A single-use link that signs the owner in to see their own memories. */
  createPortalLink = this.#call("post", "/portal-links");
  exportOwner = this.#call("get", "/export");
  /** Erase a memory with all of its versions, for good. */
  eraseMemory = this.#call("delete", "/memories/{memory_id}");
  /** Erase everything about an owner, for good. */
  eraseOwner = this.#call("post", "/erasures");
  getErasure = this.#call("get", "/erasures/{erasure_id}");

  /** Every page of `listMemories`. */
  async *iterMemories(
    fields: Fields<"/memories", "get"> = {},
    options?: CallOptions,
  ): AsyncGenerator<Memory> {
    let cursor = fields.cursor;
    do {
      const page = await this.listMemories({ limit: PAGE_ROWS, ...fields, cursor }, options);
      yield* page.items;
      cursor = page.next_cursor;
    } while (cursor);
  }

  #call<P extends Path, M extends Method<P>>(method: M, template: P, { reads = method === "get" } = {}) {
    const call = async (given: Given = {}, { signal, idempotencyKey }: CallOptions = {}) => {
      const { [template.endsWith("{name}") ? "name" : "id"]: id, ...rest } = given;
      const path = `/api/v1${template.replace(/{\w+}/, () => pathSegment(id))}`;
      const fields = withFullSources(template.includes("{") ? rest : given);
      const inQuery = method === "get" || method === "delete";
      return this.connection.send({
        method: method.toUpperCase(),
        path: inQuery ? path + queryString(fields) : path,
        body: inQuery ? undefined : fields,
        headers: reads ? {} : { "Idempotency-Key": idempotencyKey ?? crypto.randomUUID() },
        signal,
        repeatable: true,
      });
    };
    return call as unknown as Call<P, M>;
  }
}

function pathSegment(id: unknown): string {
  // A URL resolves dots however they are encoded, so they would name another call.
  if (typeof id !== "string" || /^\.{0,2}$/.test(id)) throw new TypeError("This call needs an id or a name.");
  return encodeURIComponent(id);
}

function queryString(fields: Given): string {
  const given = Object.entries(fields).filter(([, value]) => value != null);
  // URLSearchParams would quietly change a broken character, and so name another owner.
  return `?${given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&")}`;
}

function withFullSources(fields: Given): Given {
  const { source, writes } = fields;
  return {
    ...fields,
    source: typeof source === "string" ? { type: source } : source,
    writes: Array.isArray(writes) ? writes.map(withFullSources) : writes,
  };
}
