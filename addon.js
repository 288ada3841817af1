// Loads the native addon. Everything that Swapcheck does happens inside it.
'use strict';

const { existsSync } = require('node:fs');
const { join } = require('node:path');

/**
 * @typedef {object} Addon
 * @property {(args: string[]) => number} run
 * @property {() => string} version
 */

/** @returns {Addon} */
function load() {
  // In a checkout: the build that a script asks for, then the release build, then the dev build.
  const builds = [process.env.SWAPCHECK_ADDON, join(__dirname, 'swapcheck.node'), join(__dirname, 'target/swapcheck-dev.node')];
  const found = builds.find((path) => path && existsSync(path));
  if (!found) {
    throw new Error(`Swapcheck's native addon is missing. Run \`npm run build\` in ${__dirname}.`);
  }
  return require(found);
}

module.exports = { load };
