// Bundles each entry point into dist/. With --watch it keeps doing so.
import { chmodSync } from 'node:fs';
import { context } from 'esbuild';

const watch = process.argv.includes('--watch');
const common = { bundle: true, minify: !watch, sourcemap: watch, logLevel: 'warning', outdir: 'dist', metafile: true };
const node = {
  ...common,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  mainFields: ['module', 'main'],
  loader: { '.md': 'text', '.yml': 'text' },
  external: ['vscode'],
  // clipboardy looks for its helper programs beside itself.
  define: { 'import.meta.url': '__fileUrl' },
};
const prelude = 'const __fileUrl=require("node:url").pathToFileURL(__filename).href;';

const builds = [
  { ...node, entryPoints: { cli: 'src/cli/main.ts' }, banner: { js: `#!/usr/bin/env node\n${prelude}` } },
  { ...node, entryPoints: { reaper: 'src/core/process/reaper.ts' } },
];

for (const options of builds) {
  const build = await context(options);
  await build.rebuild();
  await (watch ? build.watch() : build.dispose());
}
chmodSync('dist/cli.js', 0o755);
