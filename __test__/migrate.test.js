// `migrate`, and the evidence and verification that `bump` shares with it.
'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project, openaiCall } = require('./support/cli.js');
const { github } = require('./support/github.js');
const { provider, suite } = require('./support/server.js');

const APP = `fetch((process.env.OPENAI_BASE_URL ?? 'https://api.openai.com/v1') + '/chat/completions', {
  method: 'POST',
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify({ model: 'gpt-4o-mini', temperature: 0.2, messages: [], ...JSON.parse(process.env.MORE ?? '{}') }),
}).then(() => console.log('ran'));
`;
const VERIFY = ['--verify', `"${process.execPath}" app.js`];

/** Newer models reject a temperature, as the real ones do. */
async function setUp(t, answer = () => 'yes', files = {}) {
  const server = await provider(t, (call) => (call.model !== 'gpt-4o-mini' && 'temperature' in call.request.body ? { status: 400, body: {} } : answer(call)));
  return { server, project: new Project({ 'app.js': APP, ...suite(6, { model: 'gpt-4o-mini', params: { temperature: 0.2 } }), ...files }, server.env) };
}

test('from a warning to a verified pull request, under one quote', async (t) => {
  const { project, server } = await setUp(t, undefined, { 'embed.py': 'from openai import OpenAI\nOpenAI().embeddings.create(model="text-similarity-ada-001")\n' });
  const { pulls } = await github(t, project);
  const unasked = await project.run('migrate');
  assert.deepEqual([unasked.code, server.requests.length, unasked.stderr.match(/Hard limit/g).length], [2, 0, 1]);

  const { models, spent_usd } = await project.json(['migrate', '--yes', '--open-pr', ...VERIFY]);
  assert.deepEqual(models.map(({ model, status }) => [model, status]), [['gpt-4o-mini', 'moved'], ['text-similarity-ada-001', 'undecided']]);
  const [{ bump, report }] = models;
  assert.deepEqual([bump.to, bump.verification.reached_new_model, pulls.length, spent_usd], [report.recommended_model, true, 1, report.spent_usd]);
  assert.ok(report.candidates.length === 3 && report.candidates.every(({ route }) => route === 'openai-api'));
});

test('if nothing passes, it edits nothing and says what came closest', async (t) => {
  const { project } = await setUp(t, ({ model, topic }) => (topic < { 'gpt-6-luna': 4, 'gpt-5.6-luna': 2 }[model] ? 'no' : 'yes'));
  const { code, stdout } = await project.run('migrate gpt-4o-mini --to gpt-6-luna,gpt-5.6-luna --yes');
  assert.deepEqual([code, project.read('app.js')], [1, APP]);
  assert.match(stdout, /gpt-5\.6-luna came closest, passing 67%/);

  const refused = await project.run('bump gpt-4o-mini --to gpt-6-luna');
  assert.deepEqual([refused.code, project.read('app.js')], [2, APP]);
  const [, path] = /REGRESSED.*\n.*--> (.*)/.exec(refused.stderr);
  assert.match((await project.run(`bump gpt-4o-mini --to gpt-6-sol --evidence ${path}`)).stderr, /does not test gpt-4o-mini against gpt-6-sol/);
  assert.equal((await project.json('bump gpt-4o-mini --to gpt-6-luna --force')).evidence.verdict, 'REGRESSED');
});

test('after the shutdown, it goes on with a candidate that passes every case, and says so', async (t) => {
  const { project } = await setUp(t, ({ model }) => (model === 'gpt-4o-mini' ? { status: 404, body: {} } : 'yes'));
  const { code, stdout } = await project.run('migrate --limit 1 --yes');
  assert.equal(code, 0);
  assert.match(stdout, /moved to gpt-6-luna, on the checks alone/);
});

test('two models share one budget', async (t) => {
  const files = { 'b.py': openaiCall('gpt-4.1-nano'), ...suite(6, { max_tokens: 100 }) };
  const { project } = await setUp(t, () => ({ text: 'yes', tokens: 100 }), files);
  const whole = await project.json('migrate --limit 1 --dry-run --yes');
  assert.deepEqual([whole.models.map(({ status }) => status), project.read('app.js')], [['moved', 'moved'], APP]);
  const limit = whole.spent_usd * 0.75;
  const capped = await project.json(`migrate --limit 1 --dry-run --yes --max-usd ${limit}`);
  assert.deepEqual([capped.models.map(({ status }) => status), capped.spent_usd <= limit, capped.exit], [['moved', 'undecided'], true, 3]);
});

test('with nothing due, it asks nothing', async () => {
  const { code, stdout } = await new Project({ 'app.py': openaiCall('gpt-6-luna') }).run('migrate');
  assert.deepEqual([code, stdout], [0, 'No model is due, so nothing was spent.\n']);
});

test('evidence on a variant brings its parameters', async (t) => {
  const { project } = await setUp(t, undefined, { 'swapcheck.yaml': 'variants: { low: { model: gpt-6-luna, params: { reasoning_effort: low } } }' });
  const { report_path } = await project.json('test --to low --yes');
  await project.json(`bump gpt-4o-mini --to gpt-6-luna --evidence ${report_path}`);
  assert.match(project.read('app.js'), /model: 'gpt-6-luna', reasoning_effort: 'low', messages/);
});

for (const [more, problem] of [[{ model: 'gpt-4o-mini' }, 'gpt-4o-mini still got 1 call'], [{ temperature: 0 }, 'the provider rejected 1 call to gpt-6-luna with HTTP 400']]) {
  test(`--verify fails though the command passes: ${problem}`, async (t) => {
    const { project } = await setUp(t);
    const { pulls } = await github(t, project);
    const { exit, verification } = await project.json(['bump', 'gpt-4o-mini', '--to', 'gpt-6-luna', '--open-pr', ...VERIFY], { MORE: JSON.stringify(more) });
    assert.deepEqual([exit, verification.problems, pulls.length], [1, [problem], 0]);
  });
}

test('an outage of the current model is no shutdown', async (t) => {
  const down = { status: 503, headers: { 'x-should-retry': 'false' }, body: {} };
  const { project } = await setUp(t, ({ model }) => (model === 'gpt-4o-mini' ? down : 'yes'));
  assert.deepEqual([(await project.run('migrate --limit 1 --yes')).code, project.read('app.js')], [3, APP]);
});

test("another feature's cases do not stand in for a model that has none", async (t) => {
  const { project, server } = await setUp(t, undefined, suite(6, { model: 'gpt-6-luna' }));
  assert.deepEqual([(await project.run('migrate --limit 1 --yes')).code, server.requests.length], [3, 0]);
});

for (const command of ['kill -TERM $PPID; exec sleep 9', 'kill -INT $PPID; exit 1']) {
  test(`a stop during one verification spends nothing on the next model: ${command}`, { skip: process.platform === 'win32' }, async (t) => {
    const { project, server } = await setUp(t, undefined, { 'b.py': openaiCall('gpt-4.1-nano'), ...suite(6) });
    const { code } = await project.run(['migrate', '--limit', '1', '--yes', '--verify', command]);
    assert.deepEqual([code, server.requests.length], [130, 42]);
  });
}

test('with tools on the Chat API, the request that is tested is the one that the edited app sends', async (t) => {
  const tools = [{ name: 'f', parameters: { type: 'object' } }];
  const files = { ...suite(6, { model: 'gpt-4o-mini', tools }), 'app.js': APP.replace('temperature: 0.2', "tools: [{ type: 'function' }]") };
  const { project, server } = await setUp(t, undefined, files);
  assert.equal((await project.run(['migrate', '--limit', '1', '--yes', ...VERIFY])).code, 0);
  const sent = server.requests.filter(({ model }) => model === 'gpt-6-luna').map(({ path, body }) => `${path} ${body.reasoning_effort}`);
  assert.deepEqual([sent.length, ...new Set(sent)], [31, '/v1/chat/completions none']);
});
