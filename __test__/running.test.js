'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Project } = require('./support/cli.js');
const { provider, suite } = require('./support/server.js');

const GONE = { status: 404, body: { error: { code: 'model_not_found' } } };

test('fewer calls go at once to a host that limits them, and none is lost', async (t) => {
  let [open, limited] = [0, 0];
  const { env } = await provider(t, async () => {
    if (open >= 3) {
      limited++;
      return { status: 429, headers: { 'retry-after-ms': '20' } };
    }
    open++;
    await sleep(10);
    open--;
    return 'yes';
  });
  const { baseline, runs } = await new Project(suite(20), env).json('baseline --model gpt-4o --yes');
  assert.deepEqual([baseline.error_rate, runs.length], [0, 200]);
  assert.ok(limited < 150, `${limited} calls were turned away`);
});

test('--concurrency is the ceiling', async (t) => {
  let [open, most] = [0, 0];
  const { env } = await provider(t, async () => {
    most = Math.max(most, ++open);
    await sleep(5);
    open--;
    return 'yes';
  });
  await new Project(suite(6), env).run('baseline --model gpt-4o --yes --concurrency 2');
  assert.ok(most <= 2);
});

test('a candidate that its provider lacks costs one call, and the others go on', async (t) => {
  const { env, requests } = await provider(t, ({ model }) => (model === 'gpt-4.1' ? GONE : 'yes'));
  const { candidates } = await new Project(suite(8), env).json('test --from gpt-4o --to gpt-4.1,gpt-4.1-mini --yes');
  assert.deepEqual(candidates.map((candidate) => candidate.verdict), ['NOT_ENOUGH_EVIDENCE', 'NO_CHANGE_DETECTED']);
  assert.match(candidates[0].reason, /404 model_not_found/);
  assert.equal(requests.filter((request) => request.model === 'gpt-4.1').length, 1);
});

for (const current of ['gpt-4o', 'claude-2.1']) {
  test(`with ${current} gone and nothing stored, the candidate is still scored`, async (t) => {
    const { env } = await provider(t, ({ model, topic }) => (model === current ? GONE : topic < 2 ? 'no' : 'yes'));
    const { candidates, exit } = await new Project(suite(8), env).json(`test --from ${current} --to gpt-4.1 --yes`);
    assert.deepEqual([exit, candidates[0].verdict, candidates[0].suite_pass_rate.candidate], [3, 'NOT_ENOUGH_EVIDENCE', 0.75]);
    assert.match(candidates[0].reason, /no baseline/);
  });
}

test('an empty account stops the run, with no retry', async (t) => {
  const { env, requests } = await provider(t, () => ({ status: 429, body: { error: { code: 'insufficient_quota' } } }));
  const { code, stderr } = await new Project(suite(8), env).run('baseline --model gpt-4o --yes');
  assert.deepEqual([code, requests.length], [2, 1]);
  assert.match(stderr, /insufficient_quota/);
});

test('a reply without end is cut off', async (t) => {
  const { env } = await provider(t, ({ nth }) => (nth === 0 ? { body: 'x'.repeat(17 << 20) } : 'yes'));
  const { calls, baseline } = await new Project(suite(1), env).json('baseline --model gpt-4o --yes');
  assert.deepEqual([calls, baseline.pass_rate], [11, 1]);
});

test('a reasoning model is not starved when the case sets no cap', async (t) => {
  const { env, requests } = await provider(t);
  await new Project(suite(1), env).run('baseline --model gpt-6-luna --yes');
  assert.equal(requests[0].body.max_completion_tokens, 16_384);
});
