'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { mkdirSync, readFileSync, symlinkSync } = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const Ajv = require('ajv');
const swapcheck = require('@allthingsai/swapcheck');
const { Project, TODAY, installedIn, openaiCall, root } = require('./support/cli.js');
const { KEY, provider, suite } = require('./support/server.js');

const within = (project) => ({ cwd: project.dir, asOf: TODAY, offline: true, env: { XDG_CACHE_HOME: project.cache, ...project.env } });
const PAIR = { from: 'local:old', to: 'new' };

test('each free function gives what the command prints, and writes the lock only when asked', async () => {
  const project = new Project({ 'app.py': openaiCall('gpt-4o-mini', ', temperature=0'), ...suite(1) });
  for (const [name, options, command] of [
    ['scan', {}, 'scan --no-lock'],
    ['watch', { failWithinDays: 5 }, 'watch --fail-within-days 5'],
    ['find', { model: 'gpt-4o-mini', limit: 2 }, 'find gpt-4o-mini --limit 2'],
    ['explain', { model: 'gpt-4o-mini' }, 'explain gpt-4o-mini'],
    ['listCases', {}, 'cases list'],
    ['bump', { from: 'gpt-4o-mini', to: 'gpt-6-luna', dryRun: true }, 'bump gpt-4o-mini --to gpt-6-luna --dry-run'],
  ]) {
    const { exit: _, ...printed } = await project.json(command);
    assert.deepEqual(await swapcheck[name]({ ...within(project), ...options }), printed, name);
  }
  assert.equal(project.has('models.lock'), false);
  await swapcheck.scan({ ...within(project), writeLock: true });
  assert.ok(project.has('models.lock'));
});

test('cases are drafted, accepted and imported', async () => {
  const log = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }], response: { choices: [{ message: { content: 'billing' } }] } };
  const project = new Project({ 'log.jsonl': JSON.stringify(log) });
  const { cases } = await swapcheck.initCases(within(project));
  assert.deepEqual([cases, (await swapcheck.acceptCases({ ...within(project), all: true })).accepted], [3, 3]);
  assert.equal((await swapcheck.importCases({ ...within(project), kind: 'litellm', path: 'log.jsonl' })).imported, 1);
});

test('a paid call needs maxUsd, leaves the event loop free for its own provider, and fits the schemas', async (t) => {
  const server = await provider(t);
  const config = { judge: 'x', scorecard: { dimensions: { accuracy: { min: 0.9 } } }, budget: { max_usd_per_run: 2 }, exclude: ['a'] };
  const project = new Project({ ...suite(6), 'swapcheck.yaml': config, 'app.py': openaiCall('gpt-4o-mini') }, server.env);
  await assert.rejects(swapcheck.test({ ...within(project), ...PAIR }), { code: 'SWAPCHECK_USAGE', message: /maxUsd/ });
  const paid = { ...within(project), maxUsd: 1 };
  assert.deepEqual([(await swapcheck.quote({ ...paid, ...PAIR })).max_calls, server.requests.length], [42, 0]);

  await swapcheck.baseline({ ...paid, model: 'local:old' });
  assert.equal(project.has('models.lock'), false);
  const updates = [];
  const report = await swapcheck.test({ ...paid, ...PAIR, load: [2], onProgress: (progress) => updates.push(progress) });
  assert.deepEqual([report.recommended_model, updates.at(-1)], ['new', { finished: 78, planned: 78, spent: 0 }]);
  const markdown = await swapcheck.render({ report, format: 'markdown' });
  assert.equal(markdown, (await project.run(['report', report.report_path, '--format', 'markdown'])).stdout);
  assert.equal((await swapcheck.report({ ...within(project), file: report.report_path })).id, report.id);

  await project.run('');
  const stored = { config, cases: project.readJson('swapcheck/cases/suite.json'), lock: project.readJson('models.lock'), report: project.readJson(report.report_path) };
  for (const [name, value] of Object.entries(stored)) {
    const validate = new Ajv({ allowUnionTypes: true }).compile(require(`@allthingsai/swapcheck/schemas/${name}.json`));
    assert.ok(validate(value), JSON.stringify(validate.errors));
    assert.equal(validate({ ...value, runs: 'x', version: 'x' }), false);
  }
});

test('a signal stops a call, and so does a callback that throws', async (t) => {
  const controller = new AbortController();
  const { env } = await provider(t, ({ topic }) => (topic === 0 ? 'yes' : null));
  const options = { ...within(new Project(suite(6), env)), ...PAIR, maxUsd: 1 };
  await assert.rejects(swapcheck.test({ ...options, signal: controller.signal, onProgress: () => controller.abort() }), { name: 'AbortError', code: 'ABORT_ERR' });
  await assert.rejects(swapcheck.scan({ signal: controller.signal }), { code: 'ABORT_ERR' });
  await assert.rejects(swapcheck.test({ ...options, onProgress: () => assert.fail('mine') }), /mine/);
});

test('mistakes reject with a code and the cure, and no key', async (t) => {
  const { env } = await provider(t, () => ({ status: 401, body: { error: { message: `bad key ${KEY}` } } }));
  const project = new Project({ ...suite(6), 'app.py': openaiCall('gpt-4o') }, env);
  for (const [name, options, message] of [
    ['bump', { from: 'gpt-4o', to: 'gpt-6-luna', dryrun: true }, /did you mean `dryRun`/],
    ['watch', { asOf: '1/2/27' }, /YYYY-MM-DD/],
    ['find', { model: 'gpt-4o', limit: 1.5 }, /whole number/],
    ['test', { ...PAIR, maxUsd: 1 }, /bad key \[REDACTED\]/],
  ]) {
    await assert.rejects(swapcheck[name]({ ...within(project), ...options }), { code: 'SWAPCHECK_USAGE', message });
  }
});

test('`import` works, prints nothing, and lets the process end', () => {
  const script = `import { watch } from '@allthingsai/swapcheck';\nprocess.exitCode = 40 + (await watch({ asOf: '${TODAY}', offline: true })).due.length;`;
  const project = installedIn(new Project({ 'main.mjs': script, 'app.py': openaiCall('gpt-4o-mini') }));
  const { status, stdout, stderr } = spawnSync(process.execPath, ['main.mjs'], { cwd: project.dir, encoding: 'utf8' });
  assert.deepEqual([status, stdout, stderr], [41, '', '']);
});

test('the types hold no `any`, take real use, and refuse a paid call without a limit', () => {
  const code = ['index', 'types', 'plugin', 'assert'].map((name) => readFileSync(join(root, `${name}.d.ts`), 'utf8').replaceAll(/\/\*[^]*?\*\//g, ''));
  assert.doesNotMatch(code.join(''), /\bany\b/);
  const project = installedIn(new Project({
    'use.mts': `import { importCases, scan, test } from '@allthingsai/swapcheck';
import * as plugin from '@allthingsai/swapcheck/plugin';
const line: number = (await scan()).items[0].locations[0].line;
const cases = await importCases({ kind: 'otel', path: 'a' });
const count: number = cases.action === 'import' ? cases.imported : cases.usable;
// @ts-expect-error
await test({ to: 'a' });
const plugins: [import('vite').Plugin, import('rollup').Plugin, import('webpack').WebpackPluginInstance, import('esbuild').Plugin] =
  [plugin.vite(), plugin.rollup(), plugin.webpack({ fail: true }), plugin.esbuild()];
`,
  }));
  mkdirSync(project.path('node_modules/@types'));
  for (const name of ['vite', 'rollup', 'webpack', 'esbuild', '@types/node']) symlinkSync(join(root, 'node_modules', name), project.path(`node_modules/${name}`), 'junction');
  const tsc = [require.resolve('typescript/bin/tsc'), 'use.mts', '--noEmit', '--strict', '--skipLibCheck', '--module', 'node16', '--target', 'es2023'];
  const { status, stdout } = spawnSync(process.execPath, tsc, { cwd: project.dir, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
});

test('a missing addon says what to do', () => {
  const project = new Project(Object.fromEntries(['addon.js', 'bin/swapcheck.js'].map((name) => [name, readFileSync(join(root, name))])));
  const { status, stderr } = spawnSync(process.execPath, ['bin/swapcheck.js'], { cwd: project.dir, env: {}, encoding: 'utf8' });
  assert.equal(status, 3);
  assert.match(stderr, /optional dependency @allthingsai\/swapcheck-\w+-\w+.*--omit=optional/);
});
