'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project } = require('./support/cli.js');
const { KEY, provider, serve, suite } = require('./support/server.js');

const TEST = 'test --from gpt-4o --to gpt-4.1';

test('off a terminal and without --yes, it quotes and spends nothing', async (t) => {
  const { env, requests, url } = await provider(t);
  const { code, stdout, stderr } = await new Project(suite(10), env).run(TEST);
  assert.deepEqual([code, stdout, requests.length], [2, '', 0]);
  assert.ok(stderr.includes(new URL(url).host));
  assert.match(stderr, /10 cases, 70 calls, at most \$0\.6\d\. Hard limit.*\$5\.00/);
  assert.match(stderr, /likely to catch: \d+ points in one case/);
});

test('spend is settled on reported usage', async (t) => {
  const { env } = await provider(t);
  const { spent_usd } = await new Project(suite(10), env).json(`${TEST} --yes`);
  // Each reply bills 20 tokens in and 10 out, at $2.50/$10 and at $2/$8 a million.
  assert.equal(spent_usd, (20 * 150 + 50 * 120) / 1e6);
});

test('the limit holds when every reply uses its whole cap', async (t) => {
  const { env, requests } = await provider(t, ({ request }) => ({ text: 'yes', tokens: request.body.max_tokens }));
  const report = await new Project(suite(10, { max_tokens: 1000 }), env).json(`${TEST} --yes --max-usd 0.1`);
  const billed = requests.reduce((sum, { model }) => sum + (model === 'gpt-4o' ? 0.01005 : 0.00804), 0);
  assert.ok(billed > 0.08 && billed <= 0.1, `${billed}`);
  assert.deepEqual([report.exit, report.stopped_early, report.candidates[0].verdict], [3, true, 'NOT_ENOUGH_EVIDENCE']);
});

test('a budget of zero, or an unknown price, refuses to run', async (t) => {
  const { env, requests } = await provider(t);
  const project = new Project(suite(6), env);
  assert.match((await project.run(`${TEST} --yes --max-usd 0`)).stderr, /budget is \$0/);
  const unknown = await project.run('test --from gpt-4o --to gpt-6-lunna --yes');
  assert.match(unknown.stderr, /no price is known[^]*did you mean gpt-6-luna/);
  assert.deepEqual([unknown.code, requests.length], [2, 0]);
  assert.equal((await project.run('test --from gpt-4o --to gpt-6-lunna --yes --allow-unknown-prices')).code, 0);
});

test('a local server is free, unless it answers to a closed model', async (t) => {
  const { env } = await provider(t);
  const { candidates } = await new Project(suite(6), env).json('test --from local:small --to local:tiny,local:gpt-4o --yes');
  assert.deepEqual(candidates.map((candidate) => candidate.spent_usd > 0), [false, true]);
});

test('a bad key stops the run after one call, and is never printed', async (t) => {
  const { env, requests } = await provider(t, () => ({ status: 401, body: { error: { message: `Incorrect API key: ${KEY}` } } }));
  const { code, stdout, stderr } = await new Project(suite(10), env).run('baseline --model gpt-4o --yes --debug');
  assert.deepEqual([code, requests.length], [2, 1]);
  assert.match(stderr, /HTTP 401: Incorrect API key: \[REDACTED\]/);
  assert.ok(!(stdout + stderr).includes(KEY));
});

test('a key goes only over HTTPS or loopback, and follows no redirect', async (t) => {
  const elsewhere = await serve(t, () => ({}));
  const { env } = await provider(t, () => ({ status: 307, headers: { location: elsewhere.url } }));
  const project = new Project(suite(6), env);
  assert.match((await project.run('baseline --model gpt-4o --yes')).stderr, /redirects are not followed/);
  assert.equal(elsewhere.requests.length, 0);
  // Without --yes, so that nothing could be sent even if the check failed.
  const plain = await project.run('baseline --model gpt-4o', { SWAPCHECK_OPENAI_BASE_URL: 'http://gateway.invalid/v1' });
  assert.match(plain.stderr, /SWAPCHECK_OPENAI_BASE_URL is not a usable URL/);
});

test('a candidate that breaks the policy is not called', async (t) => {
  const { env, requests } = await provider(t);
  const project = new Project({ ...suite(6), 'swapcheck.yaml': 'policy:\n  providers: [openai]' }, env);
  const { code, stderr } = await project.run('test --from gpt-4o --to claude-sonnet-5 --yes');
  assert.deepEqual([code, requests.length], [2, 0]);
  assert.match(stderr, /policy\.providers does not allow anthropic/);
});

test('a candidate that is gone is warned of, and never recommended', async (t) => {
  const { env } = await provider(t);
  const { stdout, stderr } = await new Project(suite(6), env).run('test --from gpt-4o --to gpt-5-nano,gpt-6-luna --yes');
  assert.match(stderr, /gpt-5-nano was retired/);
  assert.match(stdout, /next: swapcheck bump gpt-4o --to gpt-6-luna/);
});

test('nothing is spent if the report could not be saved', async (t) => {
  const { env, requests } = await provider(t);
  const { code } = await new Project({ ...suite(6), 'swapcheck/reports': 'a file' }, env).run(`${TEST} --yes`);
  assert.deepEqual([code, requests.length], [3, 0]);
});

test('replies without usage are charged their worst case, and give no cost figure', async (t) => {
  const { env } = await provider(t, () => ({ body: { choices: [{ message: { content: 'yes' } }] } }));
  const { spent_usd, candidates } = await new Project(suite(6), env).json(`${TEST} --yes`);
  assert.ok(spent_usd > 0.3);
  assert.equal(candidates[0].cost_usd_per_case.delta, null);
});
