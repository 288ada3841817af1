// Full disks, kills, races and odd names. Nothing may be lost, leaked or half written.
'use strict';

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const { dirname } = require('node:path');
const { test } = require('node:test');
const { Project, TODAY, bin, openaiCall } = require('./support/cli.js');
const { provider, suite } = require('./support/server.js');

const BUMP = 'bump gpt-4o --to gpt-6-luna';
const unixOnly = { skip: process.platform === 'win32' };

/** Runs the bin under the shell's `ulimit`. */
function limited(project, limits, command) {
  const script = `trap '' XFSZ; ${limits}; exec "$0" "$1" --offline --as-of ${TODAY} ${command}`;
  return spawnSync('sh', ['-c', script, process.execPath, bin], { cwd: project.dir, encoding: 'utf8' });
}

test('when a write fails part of the way, every file is as it was', unixOnly, () => {
  const project = new Project({ 'a.py': openaiCall('gpt-4o'), 'z.py': `${openaiCall('gpt-4o')}${'# padding\n'.repeat(500)}` });
  const before = project.contents();
  const { status, stderr } = limited(project, 'ulimit -f 2', BUMP);
  assert.deepEqual([status, project.contents()], [3, before]);
  assert.match(stderr, /cannot write this file[^]*z\.py[^]*disk has room/);
});

test('a folder that cannot be written is found out before anything is spent', async (t) => {
  const server = await provider(t);
  const { code, stderr } = await new Project({ ...suite(6), 'swapcheck/reports': 'a file' }, server.env).run('test --from local:old --to new --yes');
  assert.deepEqual([code, server.requests.length], [3, 0]);
  assert.match(stderr, /cannot write[^]*swapcheck\/reports/);
});

test('two bumps and a scan at once lose no edit and no entry', async () => {
  const project = new Project({ 'a.py': openaiCall('gpt-4o') + openaiCall('gpt-4.1') });
  await project.run('');
  const results = await Promise.all([BUMP, 'bump gpt-4.1 --to gpt-6-sol', 'scan'].map((command) => project.run(command)));
  assert.deepEqual([results.map(({ code }) => code), project.read('a.py')], [[0, 0, 0], openaiCall('gpt-6-luna') + openaiCall('gpt-6-sol')]);
  assert.deepEqual(project.readJson('models.lock').models.map(({ id }) => id), ['gpt-6-luna', 'gpt-6-sol']);
});

test('after a kill during the writes, each file is whole, and the next run finishes the job', async () => {
  const files = (model, rest) => Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`m${n}.py`, openaiCall(model, rest)]));
  const [before, after] = [files('gpt-4o', ', temperature=0'), files('gpt-6-luna')];
  for (const isDue of [(name) => name.startsWith('.swapcheck-'), (name) => name.endsWith('.py')]) {
    const project = new Project(before);
    const { child, done } = project.start(BUMP);
    const watcher = fs.watch(project.dir, (_, name) => isDue(name) && child.kill('SIGKILL'));
    await done;
    watcher.close();
    for (const name of Object.keys(before)) assert.ok([before[name], after[name]].includes(project.read(name)), name);
    assert.equal((await project.json(BUMP)).exit, 0);
    assert.deepEqual(project.contents(), after);
  }
});

test('spaces, accents and control characters in names reach no terminal as codes', unixOnly, async () => {
  const names = ['my app/café 日本.py', 'a\u001b[2J\nb.py'];
  const project = new Project(Object.fromEntries(names.map((name) => [name, openaiCall('gpt-4o')])));
  for (const command of ['scan', 'scan --format markdown', 'scan --format junit', BUMP]) {
    assert.ok(!(await project.run(command)).stdout.includes('\u001b'), command);
  }
  assert.deepEqual(names.map((name) => project.read(name)), [openaiCall('gpt-6-luna'), openaiCall('gpt-6-luna')]);
});

for (const link of ['app.py', 'models.lock', 'swapcheck.yaml', 'swapcheck/reports', 'swapcheck/journal', 'swapcheck/labels.json', 'prompt.txt']) {
  test(`nothing is read or written through ${link} as a link out of the project`, unixOnly, async (t) => {
    const outside = new Project({ file: `# outside-secret\n${openaiCall('gpt-4o')}` });
    const server = await provider(t);
    const config = link === 'swapcheck.yaml' ? {} : { 'swapcheck.yaml': 'judge: local:j\nvariants: { v: { model: new, system_append: prompt.txt } }' };
    const prompt = link === 'prompt.txt' ? {} : { 'prompt.txt': 'Hi' };
    const project = new Project({ 'own.py': openaiCall('gpt-4o'), ...suite(6, { checks: [{ type: 'meaning' }] }), ...config, ...prompt }, server.env);
    fs.mkdirSync(dirname(project.path(link)), { recursive: true });
    fs.symlinkSync(link.includes('.') ? outside.path('file') : outside.dir, project.path(link));
    const before = outside.contents();
    const results = await Promise.all(['scan', 'test --from local:old --to v --yes', BUMP].map((command) => project.run(command)));
    assert.deepEqual(outside.contents(), before);
    assert.doesNotMatch(JSON.stringify([results, server.requests]), /outside-secret/);
  });
}

const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');
for (const [what, files, command, message] of [
  ['a huge config', { 'swapcheck.yaml': '# x\n'.repeat(100_000) }, 'scan', /limit of 256 KiB/],
  ['aliases that multiply', { 'swapcheck.yaml': `variants:\n v:\n  model: a\n  params:\n   a0: &a0 [x]\n   ${laughs.replaceAll('\n', '\n   ')}` }, 'scan', /swapcheck\.yaml/],
  ['deep JSON', { 'swapcheck/cases/a.json': '['.repeat(1_000_000) }, 'cases list', /nested more than 128 deep/],
  ['too many cases', suite(20_001, { checks: [{ type: 'refusal' }] }), 'cases list', /over 20000 cases/],
  ['too many runs', suite(2000), 'test --from local:a --to b --runs 1000', /over the limit of 1000000/],
  ['too many candidates', suite(1), `test --from local:a --to ${Array.from({ length: 51 }, (_, n) => `m${n}`)}`, /over the limit of 50/],
]) {
  test(`${what}: refused within 1 GB and 20 s of CPU`, { skip: process.platform !== 'linux' }, () => {
    const { status, stderr } = limited(new Project(files), 'ulimit -t 20; ulimit -d 1048576; export SWAPCHECK_LOCAL_BASE_URL=http://127.0.0.1:9 RAYON_NUM_THREADS=2', command);
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
  });
}
