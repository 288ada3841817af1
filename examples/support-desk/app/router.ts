import Anthropic from "@anthropic-ai/sdk";

const anthropic = new Anthropic();

export function lookUpOrder(question: string) {
  return anthropic.messages.create({
    model: "claude-sonnet-5-5",
    max_tokens: 400,
    messages: [{ role: "user", content: question }],
    tools: [
      {
        name: "find_order",
        description: "Finds an order by its number.",
        input_schema: { type: "object", properties: { number: { type: "string" } }, required: ["number"] },
      },
    ],
  });
}

export function summarise(thread: string, plan: { tier: string }) {
  return anthropic.messages.create({
    model: `claude-${plan.tier}-5-5`,
    max_tokens: 200,
    messages: [{ role: "user", content: `Sum up this thread in two sentences:\n${thread}` }],
  });
}
