'use strict';

const assert = require('node:assert/strict');
const { chmodSync, readFileSync, statSync } = require('node:fs');
const { test } = require('node:test');
const { Project, openaiCall } = require('./support/cli.js');
const { suite } = require('./support/server.js');

const BUMP = 'bump gpt-4o --to gpt-6-luna';

test('it edits uses, the config, cases and the lock, and leaves mentions and other IDs', async () => {
  const app = `# Tuned on gpt-4o.\nPRICES = {"gpt-4o": 2.5}\n${openaiCall('gpt-4o')}${openaiCall('gpt-4o-mini')}`;
  const project = new Project({
    'app.py': app,
    'proxy.yaml': 'model_list:\n  - model_name: gpt-4o\n    litellm_params: { model: openai/gpt-4o }\n',
    'swapcheck.yaml': 'models:\n  - id: gpt-4o # main\n',
    ...suite(1, { model: 'gpt-4o' }),
  });
  await project.run('');
  const { changes, exit } = await project.json(BUMP);
  assert.deepEqual([exit, changes.map((change) => change.replacements)], [0, [1, 1, 1, 1]]);
  assert.equal(project.read('app.py'), app.replace('model="gpt-4o"', 'model="gpt-6-luna"'));
  assert.match(project.read('proxy.yaml'), /model_name: gpt-4o\n.*openai\/gpt-6-luna/);
  assert.equal(project.read('swapcheck.yaml'), 'models:\n  - id: gpt-6-luna # main\n');
  assert.equal(project.readJson('swapcheck/cases/suite.json').cases[0].model, 'gpt-6-luna');
  assert.equal((await project.json('scan')).lock_changed, false);

  const after = project.contents();
  assert.deepEqual([(await project.run(BUMP)).code, project.contents()], [0, after]);
});

test('--dry-run shows a diff and writes nothing', async () => {
  const project = new Project({ 'app.py': openaiCall('gpt-4o'), '.env': 'PASS=hunter2\nHIDDEN_MODEL=gpt-4o\n' });
  await project.run('');
  const before = project.contents();
  const { stdout } = await project.run(`${BUMP} --dry-run`);
  assert.match(stdout, /^-client.*"gpt-4o".*\n\+client.*"gpt-6-luna"/m);
  assert.doesNotMatch(stdout, /hunter2|HIDDEN/);
  assert.deepEqual(project.contents(), before);
});

test('encoding, line ends and mode survive', async () => {
  const saved = (model) => {
    const text = `# café\n${openaiCall(model)}`.replaceAll('\n', '\r\n');
    return { 'bom.py': Buffer.from(`\ufeff${text}`), 'wide.py': Buffer.from(`\ufeff${text}`, 'utf16le'), 'latin.py': Buffer.from(text, 'latin1') };
  };
  const project = new Project(saved('gpt-4o'));
  chmodSync(project.path('bom.py'), 0o751);
  const { mode } = statSync(project.path('bom.py'));
  await project.run(BUMP);
  for (const [name, bytes] of Object.entries(saved('gpt-6-luna'))) assert.deepEqual(readFileSync(project.path(name)), bytes, name);
  assert.equal(statSync(project.path('bom.py')).mode, mode);
});

test('it lists uses on other routes, and leaves them', async () => {
  const azure = openaiCall('gpt-4o').replaceAll('OpenAI', 'AzureOpenAI');
  const project = new Project({ 'app.py': openaiCall('gpt-4o', ', temperature=0'), 'azure.py': azure });
  const { skipped, rejected_params } = await project.json(BUMP);
  assert.deepEqual(rejected_params, ['temperature']);
  assert.deepEqual(skipped, [
    
    { file: 'azure.py', line: 3, reason: 'this use is on azure-foundry' },
  ]);
  assert.equal(project.read('azure.py'), azure);
});

for (const [command, problem] of [
  ['bump gpt-4o --to gpt-6-lunna', /closest ID is gpt-6-luna/],
  ['bump gpt-4o --to gpt-4', /gpt-4 was retired/],
  ['bump gpt-4o --to claude-sonnet-5', /on anthropic-api needs another client/],
  ['bump gpt4o --to gpt-6-luna', /does not use gpt4o[^]*did you mean `gpt-4o`/],
  ['bump gpt-4o --to a");evil("', /not a model ID/],
]) {
  test(`${command} is refused`, async () => {
    const project = new Project({ 'app.py': openaiCall('gpt-4o') });
    const { code, stderr } = await project.run(command);
    assert.deepEqual([code, project.read('app.py')], [2, openaiCall('gpt-4o')]);
    assert.match(stderr, problem);
  });
}
