// llmock grades how a client retries. It is a Python package, so this runs only when LLMOCK names its command.
'use strict';

const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Project } = require('./support/cli.js');
const { serve, suite } = require('./support/server.js');

const FAULTS = [
  { status: 429, retry_after: 1, times: 2 },
  { status: 503, times: 3 },
  { status: 529, times: 2 },
  { status: 401, times: 1 },
];

test('llmock finds no fault in our retries', { skip: !process.env.LLMOCK }, async (t) => {
  const { url, server } = await serve(t, () => ({}));
  server.close();
  const llmock = spawn(process.env.LLMOCK, ['serve', '--host', '127.0.0.1', '--port', new URL(url).port], { stdio: 'ignore' });
  t.after(() => llmock.kill());
  const post = (path, body = {}) => fetch(`${url}/_llmock/${path}`, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
  while (!(await post('reset').catch(() => false))) await sleep(200);

  for (const fault of FAULTS) {
    await post('reset');
    await post('scenario', { behaviors: [{ type: 'fail', ...fault }] });
    // The grader takes a repeated body for a retry, so each model gets one case, and the fault meets the first call.
    await new Project(suite(1), { SWAPCHECK_OPENAI_BASE_URL: `${url}/v1` }).run('baseline --model gpt-4o --yes --concurrency 1');
    const verdict = await (await fetch(`${url}/_llmock/verdict`)).json();
    assert.deepEqual([verdict.passed, verdict.findings], [true, []], JSON.stringify(verdict));
    assert.ok(verdict.attempts >= fault.times);
  }
});
