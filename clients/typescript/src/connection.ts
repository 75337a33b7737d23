/** Sends one request, with its time limit and retries, and turns a failure into an error. */

import { ApiError, ConnectionFailed, ERRORS_BY_CODE, RateLimited, TimedOut, Unavailable } from "./errors.js";

const DEFAULT_URL = "http://127.0.0.1:8000";
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;
// What a proxy in front of the server says, without a code.
const CODES_BY_STATUS: Record<number, string> = {
  413: "too_large",
  429: "rate_limited",
  502: "unavailable",
  503: "unavailable",
  504: "unavailable",
};

export interface ConnectionOptions {
  /** By default, MEMADMIN_URL. */
  url?: string;
  /** By default, MEMADMIN_KEY. */
  key?: string;
  /** For each attempt. 30,000 by default. */
  timeoutMs?: number;
  /** Attempts after the first. 2 by default. */
  retries?: number;
  fetch?: typeof fetch;
}

interface Outgoing {
  method: string;
  path: string;
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** Whether it is safe to send again when nobody knows if it was carried out. */
  repeatable: boolean;
}

export class Connection {
  readonly #url: string;
  readonly #host: string;
  readonly #key: string;
  readonly #timeoutMs: number;
  readonly #retries: number;
  readonly #fetch?: typeof fetch;

  constructor(options: ConnectionOptions) {
    const env = globalThis.process?.env ?? {};
    const url = (options.url || env.MEMADMIN_URL || DEFAULT_URL).trim();
    this.#key = (options.key || env.MEMADMIN_KEY || "").trim();
    if (!/^https?:\/\//.test(url)) {
      throw new TypeError("The server's address must begin with http:// or https://.");
    }
    if (!this.#key) {
      throw new TypeError("There is no API key. Set MEMADMIN_KEY to one from 'memadmin key add'.");
    }
    if (/[^ -~]/.test(this.#key)) {
      throw new TypeError("The API key holds characters that no key has. Copy it again.");
    }
    this.#url = url.replace(/(\/api\/v1)?\/*$/, "");
    this.#host = new URL(url).host;
    this.#timeoutMs = options.timeoutMs ?? 30_000;
    this.#retries = options.retries ?? 2;
    this.#fetch = options.fetch;
  }

  async send<T>(request: Outgoing): Promise<T> {
    // Built once, so that every attempt is the same, and a bad field is not taken for a network failure.
    const init = {
      method: request.method,
      body: request.body && JSON.stringify(request.body),
      headers: new Headers({
        ...request.headers,
        Authorization: `Bearer ${this.#key}`,
        "Content-Type": "application/json",
      }),
    };
    for (let failures = 0; ; failures++) {
      const { reply, error, askedPauseMs } = await this.#attempt(request, init);
      if (!error) return reply as T;
      const outcomeUnknown = error instanceof Unavailable || error instanceof ConnectionFailed;
      const mayRetry = error instanceof RateLimited || (outcomeUnknown && request.repeatable);
      const backoff = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2);
      const pause = askedPauseMs ?? backoff;
      if (!mayRetry || failures >= this.#retries || pause > LONGEST_PAUSE_MS) throw error;
      await sleep(pause, request.signal);
    }
  }

  async #attempt(
    { path, signal }: Outgoing,
    init: RequestInit,
  ): Promise<{ reply?: object; error?: Error; askedPauseMs?: number }> {
    const timeout = AbortSignal.timeout(this.#timeoutMs);
    let response: Response;
    let text: string;
    try {
      response = await (this.#fetch ?? fetch)(this.#url + path, {
        ...init,
        // A followed redirect would turn a write into a GET, and report its reply as success.
        redirect: "manual",
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      const error = timeout.aborted
        ? new TimedOut(`memadmin at ${this.#host} did not answer in time.`, { cause })
        : new ConnectionFailed(`memadmin at ${this.#host} cannot be reached.`, { cause });
      return { error };
    }
    const reply = parseObject(text);
    if (response.ok && reply) return { reply };
    const asked = response.headers.get("Retry-After") ?? "";
    return {
      error: this.#errorFrom(response, reply),
      askedPauseMs: /^\d+$/.test(asked) ? Number(asked) * 1000 : undefined,
    };
  }

  #errorFrom({ status, headers }: Response, problem: Problem = {}): ApiError {
    let code = problem.code ?? problem.error?.data?.code;
    let detail = problem.detail ?? problem.error?.message;
    if (typeof code !== "string" || typeof detail !== "string") {
      code = CODES_BY_STATUS[status] ?? "unexpected_reply";
      detail = `${this.#host} answered ${status}, but not as memadmin does. Check the address, and any proxy in front of it.`;
    }
    return new (ERRORS_BY_CODE.get(code) ?? ApiError)(code, detail, status, headers.get("X-Request-ID"));
  }
}

/** The API's shape of a refusal, or JSON-RPC's. */
interface Problem {
  code?: string;
  detail?: string;
  error?: { message?: string; data?: { code?: string } };
}

function parseObject(text: string): object | undefined {
  try {
    const parsed = JSON.parse(text);
    return parsed instanceof Object ? parsed : undefined;
  } catch {
    return undefined;
  }
}

function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", abort, { once: true });
  });
}
