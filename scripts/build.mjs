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

/** esbuild loads and copies all of an outside module for each `import * as`, which over many files adds up. */
const sharedNamespaces = {
  name: 'shared-namespaces',
  setup({ onResolve, onLoad }) {
    const outside = /^import \* as (\w+) from '(vscode|node:\w+)';/gm;
    onLoad({ filter: /\.ts$/, namespace: 'file' }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(outside, "import { whole as $1 } from 'whole:$2';"),
      loader: 'ts',
    }));
    onResolve({ filter: /^whole:/ }, ({ path }) => ({ path: path.slice('whole:'.length), namespace: 'whole' }));
    onLoad({ filter: /./, namespace: 'whole' }, ({ path }) => ({
      contents: `export const whole = require('${path}');`,
    }));
  },
};

/** markdown-it unpacks a table of all HTML entities as it loads, and block parsing seldom needs one. */
const entitiesWhenUsed = {
  name: 'entities-when-used',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^entities$/, namespace: 'file' }, ({ path, resolveDir }) => ({
      path,
      namespace: 'late',
      pluginData: resolveDir,
    }));
    onLoad({ filter: /./, namespace: 'late' }, ({ pluginData }) => ({
      contents: "export const decodeHTMLStrict = (text) => require('entities').decodeHTMLStrict(text);",
      resolveDir: pluginData,
    }));
  },
};
const node = {
  plugins: [sharedNamespaces, entitiesWhenUsed],
  ...common,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  mainFields: ['module', 'main'],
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
