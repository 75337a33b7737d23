import { MockLanguageModelV3 } from "ai/test";

const usage = { inputTokens: {}, outputTokens: {} };

/** A model that calls one tool, and then says what the tool told it. */
export function calling(toolName, input) {
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const last = prompt.at(-1);
      const answered = last.role === "tool";
      const part = answered
        ? { type: "text", text: last.content[0].output.value }
        : { type: "tool-call", toolCallId: "1", toolName, input: JSON.stringify(input) };
      return {
        content: [part],
        finishReason: { unified: answered ? "stop" : "tool-calls" },
        usage,
        warnings: [],
      };
    },
  });
}
