// Packs the npm tarballs into a folder: one for each platform whose addon is in `npm/`, and the main package.
'use strict';

const { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join, resolve } = require('node:path');
const { root, step } = require('./build.js');
const platforms = require('./platforms.js');

const destination = resolve(process.argv[2] ?? 'dist');

/**
 * From a copy, which leaves out the scripts and any addon that the checkout has built for itself.
 * @param {string} folder
 */
function pack(folder) {
  /** @type {{ files: string[] }} */
  const manifest = require(join(folder, 'package.json'));
  const staged = mkdtempSync(join(tmpdir(), 'swapcheck-pack-'));
  for (const name of [...manifest.files, 'LICENSE', 'README.md']) {
    const from = join(name.endsWith('.node') ? folder : root, name);
    if (from !== join(root, 'swapcheck.node')) cpSync(from, join(staged, name), { recursive: true });
  }
  writeFileSync(join(staged, 'package.json'), JSON.stringify({ ...manifest, scripts: undefined, devDependencies: undefined }, null, 2));
  // A shell, because npm is a batch file on Windows.
  step('npm pack --silent', [], { cwd: staged, shell: true, env: { ...process.env, npm_config_pack_destination: destination } });
  rmSync(staged, { recursive: true });
}

mkdirSync(destination, { recursive: true });
const built = Object.keys(platforms).map((platform) => join(root, 'npm', platform)).filter((folder) => existsSync(join(folder, 'swapcheck.node')));
[...built, root].forEach(pack);
