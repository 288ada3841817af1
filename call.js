// Makes one call of the addon, for each entry point of the package.
'use strict';

/** @type {import('./addon.js').Addon | undefined} */
let addon;

/**
 * @param {string} name
 * @param {import('./index.js').Control} [options] With the function's own.
 * @param {boolean} [withText] Give the result as the command line prints it too.
 * @returns {Promise<{ value: never, exitCode: number, text: string }>} The declarations narrow `value`.
 */
async function call(name, options = {}, withText = false) {
  if (typeof options !== 'object' || options === null) throw failure({ code: 'SWAPCHECK_USAGE', message: `${name} takes one object of options` });
  const { signal, onProgress, env = process.env, ...own } = options;
  const stopped = (message = 'stopped') => Object.assign(failure({ code: 'ABORT_ERR', message }), { name: 'AbortError', cause: signal?.reason });
  if (signal?.aborted) throw stopped();

  addon ??= require('./addon.js').load();
  const running = new addon.Call();
  const stop = () => running.stop();
  /** @type {unknown[]} */
  const thrown = [];
  /** An exception here would end the process, so it ends the call. @param {string} json */
  const report = (json) => {
    try {
      onProgress?.(JSON.parse(json));
    } catch (error) {
      thrown.push(error);
      stop();
    }
  };
  signal?.addEventListener('abort', stop);
  const request = JSON.stringify({ name, options: own, env, cwd: process.cwd(), withText });
  const answer = JSON.parse(await running.start(request, report).finally(() => signal?.removeEventListener('abort', stop)));
  if (thrown.length > 0) throw thrown[0];
  if (answer.error) throw answer.error.code === 'ABORT_ERR' ? stopped(answer.error.message) : failure(answer.error);
  return answer;
}

/** @param {{ code: string, message: string }} facts */
function failure({ message, ...facts }) {
  return Object.assign(new Error(message), { name: 'SwapcheckError' }, facts);
}

module.exports = { call };
