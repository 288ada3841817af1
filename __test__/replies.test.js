// Replies that we did not write ourselves: aimock's, on every route.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { LLMock } = require('@copilotkit/aimock');
const { Project } = require('./support/cli.js');
const { everyRoute, provider, suite } = require('./support/server.js');

const MODELS = [
  'gpt-4o',
  'gpt-5.5-pro',
  'claude-sonnet-4-6',
  'gemini-3.8-flash',
  'openrouter:openai/gpt-5.4',
  'aws-bedrock:amazon.nova-pro-v1:0',
  'google-vertex:gemini-3.8-flash',
  'azure-foundry:gpt-4o',
  'mistral-api:mistral-small-latest',
  'xai-api:grok-3',
  'groq-api:openai/gpt-oss-20b',
  'deepseek-api:deepseek-v4-flash',
  'together-api:acme/plain',
  'cohere-api:command-a-03-2025',
  'local:small',
];
const tools = [{ name: 'track', parameters: { type: 'object' } }];
const cases = suite(3, (topic) => (topic === 1 ? { tools, checks: [{ type: 'tool_called', name: 'track' }] } : {}));
const BASELINE = 'baseline --yes --allow-unknown-prices --max-usd 1000 --model';
const outcomes = ({ runs }) => runs.filter((run) => run.run === 0).map((run) => run.error ?? run.failed_checks.join());

for (const model of MODELS) {
  test(`text, a tool call and a cut reply from ${model}`, async (t) => {
    const mock = new LLMock({ port: 0, host: '127.0.0.1' });
    mock.onMessage('question 0', { content: 'yes' });
    mock.onMessage('question 1', { toolCalls: [{ name: 'track', arguments: '{"parcel":88}' }] });
    mock.onMessage('question 2', { content: 'yes, and', finishReason: 'length' });
    const url = await mock.start();
    t.after(() => mock.stop());
    assert.deepEqual(outcomes(await new Project(cases, everyRoute(url)).json(`${BASELINE} ${model}`)), ['', '', 'truncated']);
  });
}

const REFUSALS = {
  'gpt-4o': { choices: [{ message: { refusal: 'No.' } }], usage: { prompt_tokens: 1, completion_tokens: 9, completion_tokens_details: { reasoning_tokens: 7 } } },
  'gpt-5.5-pro': {
    status: 'completed',
    output: [{ type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] }],
    usage: { input_tokens: 1, output_tokens: 9, output_tokens_details: { reasoning_tokens: 7 } },
  },
  'claude-sonnet-4-6': { content: [], stop_reason: 'refusal', usage: { input_tokens: 1, output_tokens: 9, output_tokens_details: { thinking_tokens: 7 } } },
  'gemini-3.8-flash': { candidates: [{ finishReason: 'SAFETY' }], usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 2, thoughtsTokenCount: 7 } },
  'xai-api:grok-3': {
    choices: [{ finish_reason: 'content_filter', message: {} }],
    usage: { prompt_tokens: 1, completion_tokens: 2, total_tokens: 10, completion_tokens_details: { reasoning_tokens: 7 } },
  },
  'aws-bedrock:amazon.nova-pro-v1:0': { stopReason: 'guardrail_intervened', usage: { inputTokens: 1, outputTokens: 9 } },
};
for (const [model, body] of Object.entries(REFUSALS)) {
  test(`a refusal and its reasoning tokens from ${model}`, async (t) => {
    const { env } = await provider(t, () => ({ body }));
    const { runs } = await new Project(suite(1, { checks: [{ type: 'refusal' }] }), env).json(`${BASELINE} ${model}`);
    assert.deepEqual([runs[0].passed, runs[0].output_tokens, runs[0].reasoning_tokens], [true, 9, model.startsWith('aws') ? undefined : 7]);
  });
}

test("Azure's header names the model that answered", async (t) => {
  const body = { model: 'gpt-4o', choices: [{ message: { content: 'yes' } }] };
  const { env } = await provider(t, () => ({ body, headers: { 'x-ms-served-model': 'gpt-5.1-2025-11-13' } }));
  const { baseline } = await new Project(suite(1), env).json(`${BASELINE} azure-foundry:gpt-4o`);
  assert.match(baseline.problem, /answered by gpt-5\.1/);
});
