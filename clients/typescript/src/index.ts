export { Memadmin } from "./client.js";
export type { ConnectionOptions } from "./connection.js";
export * from "./errors.js";
export type { CallOptions, Conversation, Memory, Schemas, Source, Written } from "./types.js";
