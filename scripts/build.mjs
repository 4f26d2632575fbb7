// Bundles each entry point into dist/. With --debug they stay readable and get source maps.
import { chmodSync } from 'node:fs';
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
  loader: { '.md': 'text', '.yml': 'text' },
  external: ['vscode'],
};

const builds = [
  { ...node, entryPoints: { cli: 'src/cli/main.ts' }, banner: { js: '#!/usr/bin/env node' } },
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
chmodSync('dist/cli.js', 0o755);
writeNotices(results.flatMap(({ metafile }) => Object.keys(metafile.inputs)));
