import * as path from 'node:path';
import { buildSync } from 'esbuild';
import { scratchFolder } from './project';

/** The exports of these modules of src/core, bundled with the reaper beside them, where the watchdog looks for it. */
export function bundle(...modules: string[]) {
  const [outdir, resolveDir] = [scratchFolder(), path.resolve(__dirname, '../../src/core')];
  const options = { bundle: true, platform: 'node', logLevel: 'error' } as const;
  const contents = modules.map((name) => `export * from './${name}';`).join('');
  buildSync({ ...options, stdin: { contents, resolveDir }, outfile: path.join(outdir, 'core.js') });
  buildSync({ ...options, entryPoints: [path.join(resolveDir, 'process/reaper.ts')], outdir });
  return require(path.join(outdir, 'core.js'));
}
