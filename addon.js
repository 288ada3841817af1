// Loads the native addon. Everything that Swapcheck does happens inside it.
'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');

/**
 * @typedef {object} Addon
 * @property {(args: string[]) => number} run
 * @property {() => string} schemas
 * @property {new () => { stop(): void, start(request: string, onProgress: (json: string) => void): Promise<string> }} Call
 */

/** @returns {string} The name of this machine's folder under `npm/`. */
function platform() {
  const base = `${process.platform}-${process.arch}`;
  if (process.platform !== 'linux') return process.platform === 'win32' ? `${base}-msvc` : base;
  // Node's own report would tell too, but takes longer to make than a scan does.
  const isMusl = existsSync('/proc/self/maps') && readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
  return `${base}-${isMusl ? 'musl' : 'gnu'}`;
}

/** @returns {Addon} */
function load() {
  // In a checkout: the build that a script asks for, then the release build, then the dev build.
  const builds = [process.env.SWAPCHECK_ADDON, join(__dirname, 'swapcheck.node'), join(__dirname, 'target/swapcheck-dev.node')];
  const built = builds.find((path) => path && existsSync(path));
  try {
    return require(built ?? `@allthingsai/swapcheck-${platform()}`);
  } catch (cause) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause);
    const problem =
      code === 'MODULE_NOT_FOUND'
        ? `is missing. It is the optional dependency @allthingsai/swapcheck-${platform()}: delete node_modules and install again without --omit=optional.`
        : `cannot be loaded (${message}).`;
    const cure = 'From a git checkout, or on a platform with no such package, build it with Rust 1.95: `npm run build`.';
    throw Object.assign(new Error(`Swapcheck's native addon ${problem} ${cure}`, { cause }), { code: 'SWAPCHECK_NO_ADDON' });
  }
}

module.exports = { load, platform };
