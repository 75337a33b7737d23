// Loaded before an example, so that the model it names is a mock.
import { MockProviderV3 } from "ai/test";
import { calling } from "./mock-model.js";

globalThis.AI_SDK_DEFAULT_PROVIDER = Object.assign(new MockProviderV3(), {
  languageModel: () => calling("remember", { text: "Keeps bees" }),
});
