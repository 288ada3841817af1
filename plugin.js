// Build plugins that warn or fail on a due model. plugin.d.ts describes them.
'use strict';

const { call } = require('./call.js');

const name = 'swapcheck';

/**
 * @param {import('./plugin.js').PluginOptions} options
 * @param {string | undefined} root The bundler's.
 * @returns {Promise<{ errors: string[], warnings: string[] }>}
 */
async function check({ fail = false, ...options }, root) {
  const watched = { cwd: root, ...options };
  // A build that only asked for warnings must not break because the check could not run.
  const { exitCode, text } = await call('watch', watched, true).catch((error) => ({ exitCode: 2, text: String(error.message) }));
  const problems = exitCode === 0 ? [] : [text];
  return fail ? { errors: problems, warnings: [] } : { errors: [], warnings: problems };
}

/**
 * A watching build is checked when it starts, and again only while that fails it.
 * @param {import('./plugin.js').PluginOptions} options
 */
function checker(options) {
  let isDone = false;
  return async (/** @type {string | undefined} */ root) => {
    const found = isDone ? { errors: [], warnings: [] } : await check(options, root);
    isDone = found.errors.length === 0;
    return found;
  };
}

/** @type {typeof import('./plugin.js').rollup} */
exports.rollup = (options = {}) => {
  const run = checker(options);
  /** @type {string | undefined} */
  let root;
  return {
    name,
    configResolved: (config) => void (root = config.root),
    async buildStart() {
      const { errors, warnings } = await run(root);
      for (const warning of warnings) this.warn(warning);
      for (const error of errors) this.error(error);
    },
  };
};

exports.vite = exports.rollup;

/** @type {typeof import('./plugin.js').webpack} */
exports.webpack = (options = {}) => ({
  apply(compiler) {
    const run = checker(options);
    compiler.hooks.make.tapPromise(name, async (compilation) => {
      if (compilation.compiler.isChild()) return;
      const found = await run(compiler.context);
      for (const kind of /** @type {const} */ (['errors', 'warnings'])) compilation[kind].push(...found[kind].map((text) => new Error(text)));
    });
  },
});

/** @type {typeof import('./plugin.js').esbuild} */
exports.esbuild = (options = {}) => ({
  name,
  setup(build) {
    const run = checker(options);
    build.onStart(async () => {
      const { errors, warnings } = await run(build.initialOptions.absWorkingDir);
      return { errors: errors.map((text) => ({ text })), warnings: warnings.map((text) => ({ text })) };
    });
  },
});
