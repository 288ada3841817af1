// Installs each kind of package outside the checkout, and runs the quickstart with it. It builds in release mode, which
// takes long, and needs `uv` on the path. The git install is of the last commit.
'use strict';

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const { join } = require('node:path');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { promisify } = require('node:util');
const { platform } = require('../../addon.js');
const { build } = require('../../scripts/build.js');
const { Project, TODAY, root } = require('../support/cli.js');
const { provider } = require('../support/server.js');

const { SWAPCHECK_ADDON: _, ...inherited } = process.env;
const run = (cwd, [program, ...args], env) => promisify(execFile)(program, args, { cwd, env: { ...inherited, ...env }, maxBuffer: 1 << 26 });

async function quickstart(t, swapcheck) {
  const { env } = await provider(t, () => '{"team": "billing", "urgent": false}');
  const project = Project.copyOf('examples/support-desk');
  const exitOf = (command) =>
    run(project.dir, [...swapcheck, ...command.split(' '), '--as-of', TODAY], { ...env, SWAPCHECK_OFFLINE: '1' }).then(() => 0, ({ code }) => code);
  for (const [command, code] of [
    ['scan', 0],
    ['watch --fail-within-days 30', 1],
    ['find gpt-4o-mini', 0],
    ['cases init', 0],
    ['cases accept --all', 0],
    ['baseline --model gpt-4o-mini --yes', 0],
    ['test --from gpt-4o-mini --to gpt-6-luna --yes', 0],
    ['bump gpt-4o-mini --to gpt-6-luna', 0],
  ]) {
    assert.equal(await exitOf(command), code, command);
  }
  assert.match(project.read('app/triage.py'), /model="gpt-6-luna"/);
}

async function installed(t, specifiers, env) {
  const home = new Project({ 'package.json': { private: true } });
  await run(home.dir, ['npm', 'install', '--no-audit', '--no-fund', ...specifiers], env);
  await quickstart(t, [home.path('node_modules/.bin/swapcheck')]);
  const { stdout } = await run(home.dir, [process.execPath, '--input-type=module', '-e', "import { scan } from '@allthingsai/swapcheck'; console.log((await scan({ offline: true })).schema)"]);
  assert.equal(stdout, 'swapcheck.scan/v1\n');
  return home;
}

test('the packed tarballs', async (t) => {
  const { dir } = new Project();
  const addon = join(root, 'npm', platform(), 'swapcheck.node');
  fs.copyFileSync(build('release'), addon);
  t.after(() => fs.rmSync(addon));
  await run(root, [process.execPath, 'scripts/pack.js', dir]);
  const home = await installed(t, fs.readdirSync(dir).map((name) => join(dir, name)));
  const packages = Object.keys(home.readJson('package-lock.json').packages).filter((name) => name && home.has(name));
  assert.deepEqual(packages, ['', `-${platform()}`].map((ending) => `node_modules/@allthingsai/swapcheck${ending}`));
});

test('a git URL', async (t) => {
  // The dependencies are built already.
  await installed(t, [`git+${pathToFileURL(root)}`], { CARGO_TARGET_DIR: join(root, 'target') });
});

test('the wheel', async (t) => {
  const { dir } = new Project();
  await run(root, ['uvx', 'maturin', 'build', '--release', '--out', dir]);
  await quickstart(t, ['uvx', '--from', join(dir, fs.readdirSync(dir)[0]), 'swapcheck']);
});
