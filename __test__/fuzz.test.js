// Damages valid input at random, for each parser that this project wrote itself. Any answer will do but a crash.
// FUZZ_SEED and FUZZ_ROUNDS make a longer search. Use a dev build, which checks for overflow.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { basename, join } = require('node:path');
const { test } = require('node:test');
const swapcheck = require('@allthingsai/swapcheck');
const { Project, TODAY, root } = require('./support/cli.js');
const { seeded } = require('./support/random.js');
const { serve, suite } = require('./support/server.js');

const [SEED, ROUNDS] = [process.env.FUZZ_SEED ?? 1, process.env.FUZZ_ROUNDS ?? 2].map(Number);
const PIECES = ['"', "'", '`', '\\', '\\"', '\\u', '{', '}', '{{', '}}', '[', ']', '(', ')', ',', ':', '=', '$', '#', '//', '/*', '.', '\n', '\r', '\0', 'é', '😀', '\ufeff', '---\n', '<script>', '-1', '1e999', '99999999999999999999', 'gpt-4o', 'temperature=0', 'null'];

function damage(text, random) {
  const below = (count) => Math.floor(random() * count);
  for (let edits = 1 + below(4); edits > 0; edits--) {
    const [at, from] = [below(text.length), below(text.length)];
    const inserted = [PIECES[below(PIECES.length)], PIECES[below(PIECES.length)], text.slice(from, from + below(60)), ''][below(4)];
    text = text.slice(0, at) + inserted + text.slice(at + [0, 1, below(30), text.length][below(3.1)]);
  }
  return text;
}

function filesUnder(folder) {
  const paths = fs.readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name));
  return paths.filter((path) => fs.statSync(path).isFile() && !path.endsWith('.md')).map((path) => [basename(path), fs.readFileSync(path, 'utf8')]);
}

function fuzz(name, round) {
  test(name, async (t) => {
    for (let seed = SEED; seed < SEED + ROUNDS; seed++) {
      const random = seeded(seed);
      const project = new Project();
      const call = (operation, options) =>
        swapcheck[operation]({ cwd: project.dir, asOf: TODAY, offline: true, env: {}, ...options }).catch(({ message }) => assert.doesNotMatch(message, /hit a bug/, `${operation}, seed ${seed}`));
      await round({ t, seed, project, call, damaged: (text) => damage(text, random) });
      fs.rmSync(project.dir, { recursive: true });
    }
  });
}

const CALLS = {
  'a.py': 'from openai import OpenAI\np = {"model": "gpt-4o", "top_p": 0.1}\np["temperature"] = 0\nOpenAI().chat.completions.create(\n  max_tokens=5, # é\n  **p)\n',
  'a.ts': "import O from 'openai';\nnew O().chat.completions.create({ model: 'gpt-4o', tools: [], max_tokens, stop: ['é'] });\n",
  'a.sh': 'curl https://api.openai.com/v1/chat/completions -d "{\\"model\\": \\"gpt-4o\\", \\"temperature\\": $T, \\"max_tokens\\": 5}"\n',
  'A.java': 'import com.openai.models.ChatModel;\nimport com.openai.P;\nclass A { Object p = P.builder().model(ChatModel.GPT_4O).temperature(0.2).maxTokens(5).build(); }\n',
  'a.ipynb': '{"cells": [{"cell_type": "code", "source": ["import openai\\n", "openai.chat.completions.create(temperature=0, model=\\"gpt-4o\\") # \\u00e9"]}]}',
  'a.svelte': '<script>\nconst model = "gpt-4o";\n</script>',
  'a.bicep': "resource a 'x' = { properties: { model: { name: 'gpt-4o', version: '2024-08-06' } } }",
};

fuzz('source files', async ({ seed, project, call, damaged }) => {
  for (const [at, [name, text]] of filesUnder('__test__/fixtures/scan').entries()) project.write({ [`${at}/${name}`]: damaged(text) });
  assert.deepEqual((await call('scan')).skipped.filter(({ reason }) => /parser failed/.test(reason)), [], `seed ${seed}`);
  await call('initCases');
});

fuzz('edits', async ({ seed, project, call, damaged }) => {
  for (const [name, text] of Object.entries(CALLS)) {
    for (const copy of [1, 2, 3]) project.write({ [`${name}/${copy}/${name}`]: damaged(text) });
    assert.deepEqual((await call('scan', { cwd: project.path(name) })).skipped.filter(({ reason }) => /parser failed/.test(reason)), [], `seed ${seed}`);
    await call('bump', { cwd: project.path(name), from: 'gpt-4o', to: 'gpt-6-luna', behindEnv: 'M', dryRun: true });
  }
});

fuzz('logs and suites', async ({ project, call, damaged }) => {
  for (const kind of ['otel', 'litellm', 'langfuse', 'promptfoo', 'modelbump', 'modelpin']) {
    for (const [name, text] of filesUnder(`__test__/fixtures/import/${kind}`)) project.write({ [`${kind}/${name}`]: damaged(text) });
    await call('importCases', { kind, path: kind });
  }
});

const OWN_FILES = {
  'swapcheck.yaml': 'exclude: ["a/**"]\nscorecard: { dimensions: { a: { min: 90% } } }\nwatch: { acknowledge: [{ id: a, until: 2 May 2027, reason: b }] }\n',
  'swapcheck/registry.yaml': 'models: [{ id: a, route: local, cost: { input: 1, output: 2 } }]\nevents: [{ model: a, route: local, type: retirement, effective: 2027-06-01 }]\n',
  'swapcheck/cases/a.json': JSON.stringify(Object.values(suite(1, { checks: [{ type: 'regex', pattern: '^(?<a>\\d{2,3})[^\\]\\b]\\u00e9$', flags: 'iu' }] }))[0]),
  'requirements.txt': 'anthropic[bedrock]>=1.2,<3 ; python_version > "3"\n',
};

fuzz('settings, patterns and manifests', async ({ project, call, damaged }) => {
  project.write({ 'a.py': 'import anthropic\nanthropic.Anthropic().messages.create(model="claude-haiku-4-5", temperature=0)\n' });
  for (const [name, text] of Object.entries(OWN_FILES)) {
    project.write({ ...OWN_FILES, [name]: damaged(text) });
    await call(name.includes('cases') ? 'listCases' : 'watch');
  }
});

const STREAMS = [
  [{ choices: [{ delta: { tool_calls: [{ index: 0, id: 'a', function: { name: 'f', arguments: '{"a":"ann@example.com"}' } }] } }] }, { choices: [{ finish_reason: 'stop' }] }],
  [{ index: 0, content_block: { type: 'text', text: '' } }, { index: 0, delta: { text: '+1 415 555 0100' } }, { delta: { stop_reason: 'end_turn' } }],
  [{ candidates: [{ content: { parts: [{ text: 'a' }] }, finishReason: 'STOP' }] }],
].map((events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));

fuzz('streamed replies', async ({ t, seed, project, damaged }) => {
  const { url, requests } = await serve(t, () => ({ body: damaged(STREAMS[requests.length % 3]) }));
  const app = `(async () => { for (let n = 0; n < 60; n++) await (await fetch(process.env.OPENAI_BASE_URL + '/chat/completions',
    { method: 'POST', body: JSON.stringify({ model: 'a', messages: [{ role: 'user', content: 'q' + n }] }) })).text(); })()`;
  const { code, stderr } = await project.run(['record', '--', process.execPath, '-e', app], { OPENAI_BASE_URL: url });
  assert.deepEqual([code, requests.length], [0, 60], `seed ${seed}: ${stderr}`);
});

/** What longer searches have found. */
const FOUND = {
  'a.sh': 'curl https://api.openai.com/v1/chat/completions -d \'{"model": "é"}\'\n',
};

test('inputs that once crashed', async () => {
  const options = { cwd: new Project({ ...FOUND, 'z.py': CALLS['a.py'] }).dir, asOf: TODAY, offline: true, env: {} };
  assert.deepEqual((await swapcheck.scan(options)).skipped, []);
  await swapcheck.bump({ ...options, from: 'gpt-4o', to: 'gpt-6-luna', behindEnv: 'M', dryRun: true });
});
