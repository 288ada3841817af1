// Load, drift and shadow traffic.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Project } = require('./support/cli.js');
const { provider, suite } = require('./support/server.js');

test('each load level is held, and shows the rate limits that retries hide', async (t) => {
  let open = 0;
  const server = await provider(t, async ({ model }) => {
    if (model === 'new' && open >= 6) return { status: 429, headers: { 'retry-after-ms': '60' }, body: {} };
    open++;
    await sleep(15);
    open--;
    return 'yes';
  });
  const { load, candidates } = await new Project(suite(6), server.env).json('test --from local:old --to new --load 12,1 --concurrency 2 --yes');
  assert.deepEqual(load.map((level) => [level.model, level.reached_concurrency, level.calls]), [['old', 1, 24], ['new', 1, 24], ['old', 12, 48], ['new', 12, 48]]);
  assert.deepEqual(load.map((level) => [level.error_rate > 0, level.pass_rate]), [[false, 1], [false, 1], [false, 1], [true, 1]]);
  assert.equal(candidates[0].verdict, 'NO_CHANGE_DETECTED');
});

test('load stops at the budget', async (t) => {
  const server = await provider(t, () => ({ text: 'yes', tokens: 10 }));
  const overlay = { models: ['old', 'new'].map((id) => ({ id, route: 'local', cost: { input: 0, output: 1000 } })) };
  const project = new Project({ ...suite(6, { max_tokens: 10 }), 'swapcheck/registry.yaml': overlay }, server.env);
  const { spent_usd, stopped_early, load, exit } = await project.json('test --from local:old --to new --load 8 --max-usd 0.5 --yes');
  assert.deepEqual([spent_usd, server.requests.length, stopped_early, load[0].calls, exit], [0.5, 50, true, 8, 3]);
});

test('the current model against its stored baseline finds drift', async (t) => {
  let hasDrifted = false;
  const server = await provider(t, ({ topic }) => (hasDrifted && topic === 3 ? 'no' : 'yes'));
  const project = new Project(suite(10), server.env);
  await project.run('baseline --model local:old --yes');
  const steady = await project.run('test --to local:old --yes');
  assert.deepEqual([steady.code, server.requests.length], [0, 150]);
  assert.match(steady.stdout, /^no drift/);
  assert.doesNotMatch(steady.stdout, /bump/);

  hasDrifted = true;
  const { candidates, exit } = await project.json('test --to local:old --yes');
  assert.deepEqual([exit, candidates[0].drift, candidates[0].cases.filter((own) => own.confirmed).map((own) => own.case_id)], [1, true, ['case-3']]);
});

test('a new version behind the same name is a change', async (t) => {
  let version = 'gpt-4.1-2025-04-14';
  const project = new Project(suite(6), (await provider(t, () => ({ text: 'yes', model: version }))).env);
  await project.run('baseline --model gpt-4.1 --yes');
  version = 'gpt-4.1-2026-12-01';
  const [{ verdict, reason }] = (await project.json('test --to gpt-4.1 --yes')).candidates;
  assert.equal(verdict, 'CHANGED');
  assert.match(reason, /moved from gpt-4\.1-2025-04-14 to gpt-4\.1-2026-12-01/);
});

const APP = `for (let topic = 0; topic < 40; topic++) {
  const messages = [{ role: 'user', content: 'question ' + topic + ' from ann@example.com' }];
  const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ model: 'gpt-4.1', messages }) };
  const { choices } = await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions', options)).json();
  if (choices[0].message.content !== 'billing') process.exit(9);
}
(await import('node:fs')).writeFileSync('done', '');`;

async function shadow(t, candidate, flags) {
  const server = await provider(t, (call) => (call.model === 'gpt-4.1' ? 'billing' : candidate(project)));
  const project = new Project({ 'app.mjs': APP }, server.env);
  const result = await project.run(['record', '--shadow', 'gpt-6-luna', ...flags.split(' '), '--format', 'json', '--', process.execPath, 'app.mjs']);
  return { ...result, project, calls: (model) => server.requests.filter((request) => request.model === model) };
}

test('a share of live calls is mirrored, redacted, and the app never waits for it', async (t) => {
  const afterTheApp = async (project) => {
    while (!project.has('done')) await sleep(20);
    return 'billing';
  };
  const { code, stdout, calls } = await shadow(t, afterTheApp, '--sample 0.25 --yes');
  const report = JSON.parse(stdout);
  assert.deepEqual([code, report.candidates[0].verdict, report.case_count], [0, 'NO_CHANGE_DETECTED', 10]);
  assert.deepEqual([calls('gpt-4.1').length, calls('gpt-6-luna').length], [40, 10]);
  assert.ok(report.spent_usd > 0 && calls('gpt-6-luna').every(({ text }) => !text.includes('ann@')));
});

test('a shadow that disagrees is confirmed on fresh runs of both', async (t) => {
  const { code, stdout } = await shadow(t, () => 'shipping', '--sample 25% --yes');
  assert.deepEqual([code, JSON.parse(stdout).candidates[0].verdict], [1, 'REGRESSED']);
});

test('without consent, neither the app nor the shadow runs', async (t) => {
  const { code, stderr, project, calls } = await shadow(t, () => 'billing', '--sample 1');
  assert.deepEqual([code, project.has('done'), calls('gpt-6-luna').length], [2, false, 0]);
  assert.match(stderr, /gpt-6-luna +openai-api +127\.0\.0\.1/);
});

test('a live reply that repeats a personal detail is redacted like its case', async (t) => {
  const { env } = await provider(t, ({ request }) => ({ tool: { name: 'mail', args: { to: request.body.messages[0].content.split(' ').at(-1) } } }));
  const app = APP.replace(/ {2}if \(choices.*\n/, '');
  const project = new Project({ 'app.mjs': app, 'swapcheck.yaml': 'include_text_in_reports: true' }, env);
  const { stdout } = await project.run(['record', '--shadow', 'gpt-6-luna', '--sample', '0.2', '--yes', '--format', 'json', '--', process.execPath, 'app.mjs']);
  assert.equal(JSON.parse(stdout).candidates[0].verdict, 'NO_CHANGE_DETECTED');
  assert.doesNotMatch(stdout, /ann@/);
});

test('the Ctrl-C that ends the app does not stop the report', { skip: process.platform === 'win32' }, async (t) => {
  const { env } = await provider(t, () => 'billing');
  const project = new Project({ 'app.mjs': `${APP}\nprocess.kill(process.ppid, 'SIGINT');` }, env);
  const { stdout } = await project.run(['record', '--shadow', 'gpt-6-luna', '--sample', '0.25', '--yes', '--format', 'json', '--', process.execPath, 'app.mjs']);
  assert.equal(JSON.parse(stdout).candidates[0].verdict, 'NO_CHANGE_DETECTED');
});
