export { Memadmin } from "./client.js";
export type { ConnectionOptions } from "./connection.js";
export * from "./errors.js";
export type { CallOptions, Conversation, Memory, Procedure, Schemas, Source, Written } from "./types.js";
