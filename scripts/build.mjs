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

/** esbuild copies all of a built-in module for each `import * as`, which over a hundred files adds up to milliseconds. */
const namedBuiltIns = {
  name: 'named-built-ins',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^node:(fs|path)$/, namespace: 'file' }, ({ path, importer }) =>
      importer.includes('node_modules') ? undefined : { path, namespace: 'built-in' },
    );
    onLoad({ filter: /./, namespace: 'built-in' }, async ({ path }) => {
      const names = Object.keys(await import(path)).filter((name) => name !== 'default');
      const exports = names.map((name) => `export const ${name} = /* @__PURE__ */ take('${name}');`);
      return {
        contents: `const builtIn = require('${path}'); const take = (name) => builtIn[name]; ${exports.join('')}`,
      };
    });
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
  plugins: [namedBuiltIns, entitiesWhenUsed],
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
