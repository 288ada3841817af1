// One case with everything in it, and the exact request that each protocol makes of it.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project } = require('./support/cli.js');
const { KEY, provider, suite } = require('./support/server.js');

const parameters = { type: 'object', properties: { parcel: { type: 'integer' } } };
const schema = { type: 'object', properties: { pattern: { type: 'string', maxLength: 9 } } };
const png = 'iVBORw0KGgo=';
const rich = {
  messages: [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: [{ type: 'text', text: 'question 0' }, { type: 'image', media_type: 'image/png', data: png }] },
    { role: 'assistant', content: '', tool_calls: [{ id: 'call_1', name: 'track', arguments: { parcel: 88 } }] },
    { role: 'tool', tool_call_id: 'call_1', content: 'in transit' },
  ],
  tools: [{ name: 'track', description: 'Finds a parcel.', parameters }],
  response_format: { type: 'json_schema', schema },
  max_tokens: 77,
  params: { temperature: 0.2, stop: 'END', seed: 4 },
};

async function sent(t, model, more = {}) {
  const { env, requests } = await provider(t);
  const report = await new Project(suite(1, { ...rich, ...more }), env).json(`baseline --model ${model} --yes`);
  assert.equal(report.baseline.pass_rate, 1);
  return { ...requests[0], adaptations: report.baseline.adaptations };
}

const chatBody = {
  messages: [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: [{ type: 'text', text: 'question 0' }, { type: 'image_url', image_url: { url: `data:image/png;base64,${png}` } }] },
    { role: 'assistant', content: null, tool_calls: [{ id: 'call_1', type: 'function', function: { name: 'track', arguments: '{"parcel":88}' } }] },
    { role: 'tool', tool_call_id: 'call_1', content: 'in transit' },
  ],
  max_tokens: 77,
  tools: [{ type: 'function', function: rich.tools[0] }],
  response_format: { type: 'json_schema', json_schema: { name: 'response', schema } },
  temperature: 0.2,
  stop: 'END',
};

test('OpenAI Chat', async (t) => {
  const { path, headers, body, adaptations } = await sent(t, 'gpt-4o');
  assert.deepEqual([path, headers.authorization], ['/v1/chat/completions', `Bearer ${KEY}`]);
  assert.deepEqual(body, { model: 'gpt-4o', ...chatBody });
  assert.deepEqual(adaptations, ['seed is not sent, since runs must be independent']);
});

test('OpenRouter', async (t) => {
  const { path, body } = await sent(t, 'openrouter:openai/gpt-5.4', { params: { ...rich.params, reasoning_effort: 'low' } });
  assert.equal(path, '/api/v1/chat/completions');
  assert.deepEqual(body, { model: 'openai/gpt-5.4', ...chatBody, reasoning: { effort: 'low' } });
});

test('a reasoning model gets its own name for the cap, and no parameter that it rejects', async (t) => {
  const { body, adaptations } = await sent(t, 'gpt-6-luna', { tools: [], messages: rich.messages.slice(0, 2) });
  assert.deepEqual(Object.keys(body), ['model', 'messages', 'max_completion_tokens', 'response_format']);
  assert.ok(adaptations.includes('temperature is not sent, since the model rejects it'));
});

test('OpenAI Responses, for tools on a model that is reasoning', async (t) => {
  const { path, body } = await sent(t, 'gpt-6.1-sol', { params: { reasoning_effort: 'none' } });
  assert.equal(path, '/v1/responses');
  assert.deepEqual(body, {
    model: 'gpt-6.1-sol',
    instructions: 'Be brief.',
    input: [
      { role: 'user', content: [{ type: 'input_text', text: 'question 0' }, { type: 'input_image', detail: 'auto', image_url: `data:image/png;base64,${png}` }] },
      { type: 'function_call', call_id: 'call_1', name: 'track', arguments: '{"parcel":88}' },
      { type: 'function_call_output', call_id: 'call_1', output: 'in transit' },
    ],
    max_output_tokens: 77,
    store: false,
    tools: [{ type: 'function', ...rich.tools[0], strict: false }],
    text: { format: { type: 'json_schema', name: 'response', schema, strict: false } },
    reasoning: { effort: 'low' },
  });
});

test('Anthropic', async (t) => {
  const { path, headers, body } = await sent(t, 'claude-sonnet-4-6');
  assert.deepEqual([path, headers['x-api-key'], headers['anthropic-version']], ['/v1/messages', KEY, '2023-06-01']);
  assert.deepEqual(body, {
    model: 'claude-sonnet-4-6',
    max_tokens: 77,
    system: 'Be brief.',
    messages: [
      { role: 'user', content: [{ type: 'text', text: 'question 0' }, { type: 'image', source: { type: 'base64', media_type: 'image/png', data: png } }] },
      { role: 'assistant', content: [{ type: 'tool_use', id: 'call_1', name: 'track', input: { parcel: 88 } }] },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'call_1', content: 'in transit' }] },
    ],
    tools: [{ name: 'track', description: 'Finds a parcel.', input_schema: parameters }],
    output_config: { format: { type: 'json_schema', schema: { type: 'object', properties: { pattern: { type: 'string' } }, additionalProperties: false } } },
    temperature: 0.2,
    stop_sequences: ['END'],
  });
});

test('Gemini', async (t) => {
  const { path, headers, body } = await sent(t, 'gemini-3.8-flash', { params: { ...rich.params, reasoning_effort: 'minimal' } });
  assert.deepEqual([path, headers['x-goog-api-key']], ['/v1beta/models/gemini-3.8-flash:generateContent', KEY]);
  assert.deepEqual(body, {
    systemInstruction: { parts: [{ text: 'Be brief.' }] },
    contents: [
      { role: 'user', parts: [{ text: 'question 0' }, { inlineData: { mimeType: 'image/png', data: png } }] },
      { role: 'model', parts: [{ functionCall: { name: 'track', args: { parcel: 88 } }, thoughtSignature: 'skip_thought_signature_validator' }] },
      { role: 'user', parts: [{ functionResponse: { name: 'track', response: { output: 'in transit' } } }] },
    ],
    tools: [{ functionDeclarations: [{ name: 'track', description: 'Finds a parcel.', parametersJsonSchema: parameters }] }],
    generationConfig: {
      maxOutputTokens: 77,
      temperature: 0.2,
      stopSequences: ['END'],
      responseMimeType: 'application/json',
      responseJsonSchema: { type: 'object', properties: { pattern: { type: 'string' } } },
      thinkingConfig: { thinkingLevel: 'LOW' },
    },
  });
});

test('a case replays only up to its decision point', async (t) => {
  const { body } = await sent(t, 'gpt-4o', { messages: [...rich.messages, { role: 'assistant', content: 'The logged answer.' }] });
  assert.deepEqual(body.messages, chatBody.messages.slice(0, 2));
});
