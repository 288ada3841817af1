'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Project, openaiCall } = require('./support/cli.js');

const uses = async (files) => {
  const { findings } = await new Project(files).json('scan');
  return findings.map((found) => `${found.file}:${found.line} ${found.route ?? '?'} ${found.model}`);
};

test('a call keeps its client, region and argument names', async () => {
  const project = new Project({
    'app.py': `import boto3
runtime = boto3.client("bedrock-runtime", region_name="eu-west-1")
runtime.converse(modelId="anthropic.claude-3-haiku-20240307-v1:0", messages=[], inferenceConfig={"temperature": 0})`,
  });
  const { calls, findings, items } = await project.json('scan');
  assert.deepEqual(calls, [
    {
      file: 'app.py',
      line: 3,
      column: 1,
      client: 'boto3',
      method: 'runtime.converse',
      route: 'aws-bedrock',
      region: 'eu-west-1',
      models: [{ id: 'anthropic.claude-3-haiku-20240307-v1:0', route: 'aws-bedrock' }],
      arguments: ['modelId', 'messages', 'inferenceConfig', 'temperature'],
    },
  ]);
  assert.deepEqual([findings[0].column, findings[0].kind, findings[0].known], [27, 'code', true]);
  assert.deepEqual([items[0].status, items[0].regions], ['retired', ['eu-west-1']]);
});

test('settings files of each kind are read', async () => {
  const found = await uses({
    '.env': 'export GROQ_MODEL="llama3-8b-8192" # fast\n',
    'a.json': '{ /* comment */ "llm": { "model": "gpt-4o" } }',
    'b.toml': '[llm]\nprovider = "cohere"\nmodel = "command"\n',
    'c.yaml': 'título: é\nanthropic:\n  model: claude-2.1\n',
  });
  assert.deepEqual(found, ['.env:1 groq-api llama3-8b-8192', 'a.json:1 openai-api gpt-4o', 'b.toml:3 cohere-api command', 'c.yaml:3 anthropic-api claude-2.1']);
});

test('an ID is followed across files, and takes the route of the client that sends it', async () => {
  const found = await uses({
    'client.ts': 'import OpenAI from "openai";\nexport default new OpenAI({ baseURL: "https://api.groq.com/openai/v1" });',
    'models.ts': 'export const MODELS = { fast: "openai/gpt-oss-20b" } as const;',
    'ask.ts': `import client from "./client.js";
import { MODELS } from "./models";
client.chat.completions.create({ model: MODELS.fast, messages: [] });`,
  });
  assert.deepEqual(found, ['models.ts:1 groq-api openai/gpt-oss-20b']);
});

test('a variable with no default is unresolved, until an env file sets it', async () => {
  const project = new Project({
    'app.py': 'import os, openai\nopenai.AzureOpenAI().chat.completions.create(model=os.environ["CHAT"], messages=[])',
  });
  assert.match((await project.json('scan')).unresolved[0].reason, /set by CHAT/);
  project.write({ '.env.example': 'CHAT=gpt-4o\n' });
  const { unresolved, items } = await project.json('scan');
  assert.deepEqual([unresolved, items.map((item) => item.route)], [[], ['azure-foundry']]);
});

test('the lock is sorted, stable, and keeps fields that it does not know', async () => {
  const project = new Project({ 'b.py': openaiCall('gpt-6-luna'), 'a.py': openaiCall('gpt-4o') });
  await project.run('');
  const lock = project.readJson('models.lock');
  assert.deepEqual(lock.models[0], {
    id: 'gpt-4o',
    route: 'openai-api',
    status: 'retiring',
    verified_at: null,
    baseline: null,
    effective: '2027-01-14',
    registry_event: 'openai-api.retirement.gpt-4o',
    cost: { input: 2.5, output: 10 },
    capabilities: { tools: true, structured_output: true, reasoning: false, vision: true, audio: false, pdf: true },
  });
  assert.equal((await project.json('scan')).lock_changed, false);

  lock.owner = 'platform';
  Object.assign(lock.models[1], { ticket: 'OPS-1', verified_at: '2026-12-01' });
  project.write({ 'models.lock': lock, 'a.py': '' });
  await project.run('scan');
  assert.deepEqual(project.readJson('models.lock'), { ...lock, models: [lock.models[1]] });
});

test('--no-lock and watch write nothing', async () => {
  const project = new Project({ 'a.py': openaiCall('gpt-4o') });
  for (const command of ['--no-lock', 'scan --no-lock', 'watch']) await project.run(command);
  assert.equal(project.has('models.lock'), false);
});

test('a git-ignored env file is read, shown by value only, and kept out of the lock', async () => {
  const project = new Project({ '.gitignore': '.env\nout/\n', '.env': 'PRIVATE_NAME_MODEL=gpt-4\n', 'out/a.py': openaiCall('o1-mini') });
  const { stdout } = await project.run('');
  assert.match(stdout, /gpt-4 was retired/);
  assert.doesNotMatch(stdout, /PRIVATE_NAME|o1-mini/);
  assert.deepEqual(project.readJson('models.lock').models, []);
});

test('Markdown and SARIF carry the same finding', async () => {
  const project = new Project({ 'my app/a.py': openaiCall('gpt-4o') });
  const markdown = await project.run('watch --format markdown');
  assert.match(markdown.stdout, /^\*\*error\\\[retirement\\\]:\*\* gpt-4o retires in 12 days/);
  assert.match(markdown.stdout, /- source: <https:\/\/developers\.openai\.com/);

  const { version, runs } = JSON.parse((await project.run('watch --format sarif')).stdout);
  const [{ ruleId, level, locations }] = runs[0].results;
  assert.deepEqual([version, runs[0].tool.driver.name, ruleId, level], ['2.1.0', 'swapcheck', 'model-at-risk', 'error']);
  assert.deepEqual(locations[0].physicalLocation, { artifactLocation: { uri: 'my%20app/a.py' }, region: { startLine: 3, startColumn: 39 } });
});

test("a file's name cannot act as a control code or as markup", { skip: process.platform === 'win32' }, async () => {
  const project = new Project({ '\u001b[2J<img src=x>[a](b).py': openaiCall('gpt-4o') });
  assert.match((await project.run('')).stdout, /--> \\u\{1b\}\[2J<img/);
  assert.match((await project.run('--format markdown')).stdout, /&lt;img src=x\\>\\\[a\\\]\(b\)/);
});
