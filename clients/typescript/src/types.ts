/** The fields and reply of each call, worked out from the generated schema. */

import type { components, paths } from "./schema.js";

export type Schemas = components["schemas"];
export type Memory = Schemas["MemoryOut"];
export type Conversation = Schemas["ConversationOut"];
export type Procedure = Schemas["ProcedureOut"];
export type Written = Schemas["WriteOut"];
/** A type, such as "user", or a type with where the text came from. */
export type Source = string | Schemas["SourceIn"];

export interface CallOptions {
  signal?: AbortSignal;
  /** Each change gets a key of its own. Give one to make it safe to repeat across restarts too. */
  idempotencyKey?: string;
}

export type Path = keyof paths;
export type Method<P extends Path> = {
  [M in "get" | "post" | "put" | "delete"]: paths[P][M] extends object ? M : never;
}["get" | "post" | "put" | "delete"];

type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
type Sent<Call> = Call extends { requestBody?: never; parameters: { query?: infer Query } }
  ? NonNullable<Query>
  : Json<Call["requestBody" & keyof Call]>;

/** A source may be just its type, and a time may be a Date. */
type Lenient<T> = {
  [K in keyof T]: K extends "source"
    ? Source
    : K extends `${string}_at` | "at"
      ? T[K] | Date
      : K extends "writes" | "events"
        ? T[K] extends (infer Item)[]
          ? readonly Lenient<Item>[]
          : T[K]
        : K extends "messages"
          ? readonly object[]
          : T[K];
};

export type Fields<P extends Path, M extends Method<P>> = Lenient<Sent<paths[P][M]>> &
  (P extends `${string}{name}`
    ? { name: string }
    : P extends `${string}{${string}`
      ? { id: string }
      : unknown);

export type Reply<P extends Path, M extends Method<P>> = paths[P][M] extends { responses: infer Replies }
  ? Json<Replies[keyof Replies]>
  : never;

export type Call<P extends Path, M extends Method<P>> =
  Record<never, never> extends Fields<P, M>
    ? (fields?: Fields<P, M>, options?: CallOptions) => Promise<Reply<P, M>>
    : (fields: Fields<P, M>, options?: CallOptions) => Promise<Reply<P, M>>;
