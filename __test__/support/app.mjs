// An app that knows nothing of Swapcheck. It asks for a label and for a tool call in every way.
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';

const [openai, anthropic, google] = [new OpenAI(), new Anthropic(), new GoogleGenAI({ apiVersion: 'v1beta' })];
const system = 'Be brief.';
const parameters = { type: 'object', properties: { parcel: { type: 'integer' } }, required: ['parcel'] };

async function joined(chunks, textOf) {
  let text = '';
  for await (const chunk of chunks) text += textOf(chunk) ?? '';
  return text;
}

const APIS = {
  async chat(content, hasTool, stream) {
    const tools = hasTool ? [{ type: 'function', function: { name: 'track', parameters } }] : undefined;
    const messages = [{ role: 'system', content: system }, { role: 'user', content }];
    const reply = await openai.chat.completions.create({ model: 'gpt-4o', messages, max_tokens: 50, tools, stream });
    return stream ? joined(reply, (chunk) => chunk.choices[0]?.delta.content) : reply.choices[0].message.content;
  },
  async responses(input, hasTool, stream) {
    const tools = hasTool ? [{ type: 'function', name: 'track', parameters }] : undefined;
    const reply = await openai.responses.create({ model: 'gpt-4.1', instructions: system, input, max_output_tokens: 50, tools, stream });
    return stream ? joined(reply, (event) => event.delta) : reply.output_text;
  },
  async messages(content, hasTool, stream) {
    const tools = hasTool ? [{ name: 'track', input_schema: parameters }] : undefined;
    const reply = await anthropic.messages.create({ model: 'claude-sonnet-4-6', system, messages: [{ role: 'user', content }], max_tokens: 50, tools, stream });
    return stream ? joined(reply, (event) => event.delta?.text) : reply.content[0].text;
  },
  async gemini(contents, hasTool, stream) {
    const tools = hasTool ? [{ functionDeclarations: [{ name: 'track', parameters }] }] : undefined;
    const request = { model: 'gemini-3.8-flash', contents, config: { systemInstruction: system, maxOutputTokens: 50, tools } };
    return joined(stream ? await google.models.generateContentStream(request) : [await google.models.generateContent(request)], (chunk) => chunk.text);
  },
};

for (const ask of Object.values(APIS)) {
  for (const stream of [false, true]) {
    console.log(await ask(`I was charged twice (${stream}). Write to ann@shop.example`, false, stream));
    await ask(`Where is parcel 88 (${stream})?`, true, stream);
  }
}
