// Each bundler's types are spelled out as far as they are used, so that none of them need be installed.
import type { Control, WatchOptions } from './index.js';

export interface PluginOptions extends WatchOptions, Control {
  /** Fail the build on a due model. The default is to warn. */
  fail?: boolean;
}

export interface RollupPlugin {
  name: string;
  configResolved(config: { root: string }): void;
  buildStart(this: { warn(message: string): void; error(message: string): void }): Promise<void>;
}

interface Compilation {
  compiler: { isChild(): boolean };
  errors: Error[];
  warnings: Error[];
}

export interface WebpackPlugin {
  apply(compiler: { context: string; hooks: { make: { tapPromise(name: string, run: (compilation: Compilation) => Promise<void>): void } } }): void;
}

export interface EsbuildPlugin {
  name: string;
  setup(build: {
    initialOptions: { absWorkingDir?: string };
    onStart(run: () => Promise<Record<'errors' | 'warnings', { text: string }[]>>): void;
  }): void;
}

export function vite(options?: PluginOptions): RollupPlugin;
export function rollup(options?: PluginOptions): RollupPlugin;
export function webpack(options?: PluginOptions): WebpackPlugin;
export function esbuild(options?: PluginOptions): EsbuildPlugin;
