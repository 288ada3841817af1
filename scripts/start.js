// `npm start` scans the example app. `npm start -- ARGS` runs any command there, or wherever --cwd says.
'use strict';

const { join } = require('node:path');
const { build, root, step } = require('./build.js');

const given = process.argv.slice(2);
const args = given.length > 0 ? given : ['--offline', '--no-lock'];
const example = args.some((arg) => /^--cwd(=|$)/.test(arg)) ? [] : ['--cwd', join(root, 'examples/support-desk')];

// Ctrl-C reaches the command too, and it decides how to end.
process.on('SIGINT', () => {});
step(process.execPath, [join(root, 'bin/swapcheck.js'), ...example, ...args], {
  cwd: process.env.INIT_CWD ?? root,
  env: { ...process.env, SWAPCHECK_ADDON: build('dev') },
});
