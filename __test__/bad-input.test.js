'use strict';

const assert = require('node:assert/strict');
const { symlinkSync } = require('node:fs');
const { test } = require('node:test');
const { Project, openaiCall } = require('./support/cli.js');
const { provider, suite } = require('./support/server.js');

const CASES = 'swapcheck/cases/suite.json';
const oneCase = (more) => suite(1, more)[CASES];

const MISTAKES = [
  ['a typo in a key', 'scan', { 'swapcheck.yaml': 'runs: 3\nbudget:\n  max_usd_per_rn: 2\n' }, 'swapcheck.yaml:3', /did you mean `max_usd_per_run`/],
  ['a number out of range', 'scan', { 'swapcheck.yaml': '# team config\nruns: 0\n' }, 'swapcheck.yaml:2', /whole number from 1 to 1000/],
  ['an unknown route', 'scan', { 'swapcheck.yml': 'models:\n  - id: gpt-4o\n    route: bedrock\n' }, 'swapcheck.yml:3', /aws-bedrock/],
  ['a mistyped region', 'watch', { 'swapcheck.yaml': 'models:\n  - id: a.b-1\n    regions: [us-east1]\n' }, 'swapcheck.yaml:3', /such as us-east-1/],
  ['a repeated key', 'scan', { 'swapcheck.yaml': 'runs: 3\nruns: 4\n' }, 'swapcheck.yaml:2', /duplicate/],
  ['an unclosed list', 'scan', { 'swapcheck.yaml': 'exclude: [a\n' }, 'swapcheck.yaml:1', /brackets/],
  ['an ambiguous date', 'watch', { 'swapcheck.yaml': 'watch:\n  acknowledge:\n    - { id: a, until: 01/02/2027, reason: b }\n' }, 'swapcheck.yaml:3', /YYYY-MM-DD/],
  ['merge markers in the lock', 'scan', { 'models.lock': '{\n<<<<<<< HEAD\n=======\n>>>>>>> main\n}\n' }, 'models.lock:2', /merge conflict/],
  ['a lock from a later release', 'scan', { 'models.lock': { version: 2, models: [] } }, 'models.lock:2', /upgrade Swapcheck/],
  ['a lock entry without a route', 'watch', { 'models.lock': { version: 1, models: [{ id: 'gpt-4o' }] } }, 'models.lock:4', /add `route`/],
  ['a case file that is not JSON', 'baseline', { [CASES]: '{\n"cases": [\n{},\n]}' }, `${CASES}:4`, /comma/],
  ['a typo in a check', 'baseline', { [CASES]: oneCase({ checks: [{ type: 'contians', text: 'a' }] }) }, `${CASES}:15`, /did you mean `contains`/],
  ['an unknown key on a case', 'baseline', { [CASES]: oneCase({ max_token: 5 }) }, `${CASES}:20`, /did you mean `max_tokens`/],
  ['a broken pattern', 'baseline', { [CASES]: oneCase({ checks: [{ type: 'regex', pattern: '(' }] }) }, `${CASES}:15`, /JavaScript pattern/],
  ['a remote schema', 'baseline', { [CASES]: oneCase({ checks: [{ type: 'json_schema', schema: { $ref: 'file:///a.json' } }] }) }, `${CASES}:15`, /only inside it/],
  ['a repeated case ID', 'cases init', { [CASES]: oneCase(), 'swapcheck/cases/z.json': oneCase() }, 'swapcheck/cases/z.json:5', /own ID/],
  ['a cases folder outside the project', 'cases init', { 'swapcheck.yaml': 'cases: ../elsewhere\n' }, '../elsewhere', /inside the project/],
  ['a file that is not a report', 'report a.json', { 'a.json': { schema: 'other' } }, 'a.json:2', /not a Swapcheck report/],
];

for (const [what, command, files, place, cure] of MISTAKES) {
  test(`${what} gets exit 2, its place and a cure, and nothing is written`, async () => {
    const project = new Project({ 'app.py': openaiCall('gpt-4o'), ...files });
    const before = project.contents();
    const { code, stdout, stderr } = await project.run(command);
    assert.deepEqual([code, stdout], [2, '']);
    assert.ok(stderr.includes(`--> ${place}\n`), stderr);
    assert.match(stderr, cure);
    assert.deepEqual(project.contents(), before);
  });
}

test('files saved with a BOM, CRLF or as UTF-16 give the same result', async () => {
  const files = { 'app.py': openaiCall('gpt-4o'), 'swapcheck.yaml': 'watch:\n  fail_within_days: 5\n', 'models.lock': '{"version": 1,\n"models": []}\n' };
  const saved = (encoding) => Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, encoding)]));
  const clean = await new Project(files).json('watch');
  assert.equal(clean.fail_within_days, 5);
  for (const encoding of ['utf8', 'utf16le']) assert.deepEqual(await new Project(saved(encoding)).json('watch'), clean);
});

test('a missing key names its variable', async () => {
  const project = new Project({ 'app.py': openaiCall('gpt-4o'), ...suite(6) });
  const { code, stderr } = await project.run('baseline --yes');
  assert.equal(code, 2);
  assert.match(stderr, /OPENAI_API_KEY is not set[^]*export OPENAI_API_KEY/);
});

test('a lock that links out of the project is not followed', { skip: process.platform === 'win32' }, async () => {
  const [project, outside] = [new Project(), new Project({ 'target.json': { version: 1, models: [] } })];
  symlinkSync(outside.path('target.json'), project.path('models.lock'));
  assert.match((await project.run('')).stderr, /outside the project/);
});

test('a reader that stops early gets no complaint', async () => {
  const project = new Project({ 'a.py': openaiCall('gpt-4o').repeat(500) });
  const { child, done } = project.start('--format json');
  child.stdout.once('data', () => child.stdout.destroy());
  const { code, stderr } = await done;
  assert.deepEqual([code, stderr], [0, '']);
});

test('Ctrl-C stops a paid run', { skip: process.platform === 'win32' }, async (t) => {
  const { env } = await provider(t, () => {
    run.child.kill('SIGINT');
    return null;
  });
  const run = new Project({ 'app.py': openaiCall('gpt-4o'), ...suite(6) }, env).start('baseline --yes');
  const { code, stderr } = await run.done;
  assert.equal(code, 130);
  assert.match(stderr, /interrupted: stopped/);
});
