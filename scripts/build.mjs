// Bundles each entry point into dist/. With --debug they stay readable and get source maps.
import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { writeNotices } from './notices.mjs';

const debug = process.argv.includes('--debug');
const common = {
  bundle: true,
  minify: !debug,
  sourcemap: debug,
  logLevel: 'warning',
  outdir: 'dist',
  metafile: true,
  legalComments: 'none',
};

const node = {
  ...common,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  mainFields: ['module', 'main'],
  // Its build for Node is CommonJS, which cannot be pruned, and reads a debugging variable for every token.
  alias: { yaml: './node_modules/yaml/browser/index.js' },
  loader: { '.md': 'text', '.yml': 'text' },
  external: ['vscode'],
};

const builds = [
  {
    ...node,
    entryPoints: { 'cli-main': 'src/cli/main.ts' },
    // The launcher runs this as a script, where there is no import().
    supported: { 'dynamic-import': false },
    banner: { js: '(function(require,__dirname){' },
    footer: { js: '})' },
  },
  {
    ...node,
    entryPoints: { extension: 'src/extension.ts', worker: 'src/worker/main.ts', reaper: 'src/core/process/reaper.ts' },
  },
  {
    ...common,
    entryPoints: { webview: 'src/webview/main.tsx', panel: 'media/panel.css' },
    target: 'chrome130',
    loader: { '.ttf': 'file' },
  },
];

const results = await Promise.all(builds.map((options) => build(options)));
// esbuild leaves regular expressions as they are. In pure ASCII the launcher can read the bundle without decoding it.
const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
const bundle = readFileSync('dist/cli-main.js', 'utf8').replace(/[\u0080-\uffff]/g, escaped);
writeFileSync('dist/cli-main.js', bundle);
const digest = createHash('sha256').update(bundle).digest('hex').slice(0, 16);
await build({
  ...node,
  entryPoints: { cli: 'src/cli/launcher.ts' },
  banner: { js: '#!/usr/bin/env node' },
  define: { BUNDLE_DIGEST: JSON.stringify(digest) },
});
chmodSync('dist/cli.js', 0o755);
writeNotices(results.flatMap(({ metafile }) => Object.keys(metafile.inputs)));
