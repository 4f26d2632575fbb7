import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { scratchFolder } from '../support/project';

describe('highlighting', () => {
  it('marks our templates and role markers inside Markdown, and no others', () => {
    const folder = scratchFolder();
    const relative = (name: string) => path.relative(folder, path.resolve(__dirname, name));
    const contributes = {
      languages: [{ id: 'markdown', extensions: ['.txt'] }],
      grammars: [
        { language: 'markdown', scopeName: 'text.html.markdown', path: relative('markdown-stub.json') },
        {
          scopeName: 'crewdeck.injection',
          path: relative('../../syntaxes/crewdeck.injection.json'),
          injectTo: ['text.html.markdown'],
        },
      ],
    };
    const manifest = path.join(folder, 'package.json');
    fs.writeFileSync(manifest, JSON.stringify({ contributes }));
    const runner = require.resolve('vscode-tmgrammar-test/dist/unit.js');
    const { status, stdout, stderr } = spawnSync(process.execPath, [runner, '--config', manifest, 'highlighting.txt'], {
      cwd: __dirname,
      encoding: 'utf8',
    });
    assert.equal(status, 0, stdout + stderr);
    assert.match(stdout, /highlighting\.txt/);
  });
});
