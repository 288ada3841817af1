// Installs, builds and runs every test. With arguments, it runs only those JavaScript test files.
'use strict';

const { readdirSync, statSync } = require('node:fs');
const { join } = require('node:path');
const { build, root, step } = require('./build.js');

/** @param {string} path */
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  // A shell, because npm is a batch file on Windows.
  step('npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund', [], { shell: true });
}
const env = { ...process.env, SWAPCHECK_ADDON: build('dev') };
const files = process.argv.slice(2);
if (files.length === 0) {
  step('cargo', ['test', '--lib', '--locked', '--features=node', '--quiet']);
  const names = readdirSync(join(root, '__test__')).filter((name) => name.endsWith('.test.js'));
  files.push(...names.map((name) => join('__test__', name)));
}
step(process.execPath, ['--test', '--test-reporter=spec', '--test-concurrency=3', ...files], { env });
