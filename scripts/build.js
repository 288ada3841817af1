// Builds the addon with cargo alone, so that a fresh clone needs no install before `npm start`.
'use strict';

const { spawnSync } = require('node:child_process');
const { copyFileSync, mkdirSync, renameSync, statSync } = require('node:fs');
const { dirname, join } = require('node:path');

const root = dirname(__dirname);

/**
 * Runs a program in the checkout, and ends this script if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 * @returns {string} What it printed, if `options` pipes that.
 */
function step(program, args, options) {
  const { status, error, stdout } = spawnSync(program, args, { cwd: root, stdio: 'inherit', maxBuffer: 1 << 28, ...options });
  if (error) console.error(`Cannot run ${program}: ${error.message}. Swapcheck builds with Rust 1.95 and Node 20.`);
  if (status !== 0) process.exit(status ?? 1);
  return String(stdout);
}

/**
 * @param {'dev' | 'release'} profile
 * @returns {string} The addon's path.
 */
function build(profile) {
  const args = ['build', '--lib', '--locked', '--features=node', `--profile=${profile}`, '--message-format=json-render-diagnostics'];
  const messages = step('cargo', args, { stdio: ['ignore', 'pipe', 'inherit'] }).trim().split('\n');
  /** @type {string[]} */
  const artifacts = messages.flatMap((line) => JSON.parse(line).filenames ?? []);
  const library = artifacts.findLast((path) => /swapcheck\.(so|dylib|dll)$/.test(path));
  if (!library) throw new Error('cargo built no library');

  const addon = join(root, profile === 'release' ? 'swapcheck.node' : 'target/swapcheck-dev.node');
  if (statSync(library).mtimeMs >= (statSync(addon, { throwIfNoEntry: false })?.mtimeMs ?? 0)) {
    // By rename, since overwriting a library crashes any process that has it loaded.
    mkdirSync(dirname(addon), { recursive: true });
    copyFileSync(library, `${addon}.${process.pid}`);
    renameSync(`${addon}.${process.pid}`, addon);
  }
  return addon;
}

module.exports = { build, root, step };

if (require.main === module) build('release');
