import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import manifest from '../../package.json';
import { RULES } from '../../src/core/run/reuse/rules';
import { MAIN, Project, stage, workflow } from '../support/project';

const ROOT = path.resolve(__dirname, '../..');
const read = (name: string) => fs.readFileSync(path.join(ROOT, name), 'utf8');
const inFolder = (folder: string) =>
  fs.readdirSync(path.join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((name) => `${folder}/${name}`);
const PAGES = ['README.md', ...inFolder('docs'), ...inFolder('media/walkthrough')];
const { commands, menus, configuration } = manifest.contributes;

describe('the docs', () => {
  it('link only to files that exist', () => {
    for (const page of PAGES) {
      for (const [, target] of read(page)
        .replace(/^(`{3,}).*?^\1|`[^`\n]*`/gms, '')
        .matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
        assert.ok(fs.existsSync(path.join(ROOT, path.dirname(page), target)), `${page} links to ${target}`);
      }
    }
  });

  it('name every palette command and setting', () => {
    const hidden = menus.commandPalette.filter(({ when }) => when === 'false').map(({ command }) => command);
    const titles = commands.filter(({ command }) => !hidden.includes(command)).map(({ title }) => title);
    assert.deepEqual(
      [...titles, ...Object.keys(configuration.properties)].filter((name) => !read('docs/editor.md').includes(name)),
      [],
    );
    assert.deepEqual(
      Array.from(read('docs/editor.md').matchAll(/^\| `(crewdeck\.\S+)`/gm), (match) => match[1]),
      Object.keys(configuration.properties),
    );
  });

  it('list the rules of reuse, in their order and with the policies that waive them', () => {
    const [, table] = /^\| Rule \|.*\n.*\n((?:\|.*\n)+)/m.exec(read('docs/runs.md'));
    const rows = table.trim().split('\n');
    assert.deepEqual(
      rows.map((row) => row.split('|').map((cell) => cell.trim())).map(([, name, , waivers]) => [name, waivers]),
      RULES.map(({ name, waivedBy }) => [name, waivedBy.join(', ')]),
    );
  });

  for (const page of PAGES) {
    for (const [index, [, example]] of [...read(page).matchAll(/^```yaml\n(version:.*?)^```$/gms)].entries()) {
      it(`have a valid config as example ${index + 1} of ${page}`, async () => {
        const project = new Project({ [MAIN]: workflow([stage('one')]), '.crewplane/config.yml': example });
        const { code, stderr } = await project.cli(['validate']);
        assert.equal(code, 0, stderr);
      });
    }
    for (const [index, [, , example]] of [
      ...read(page).matchAll(/^(`{3,})markdown\n(---\n(?:(?!^---).)*^nodes:.*?)^\1$/gms),
    ].entries()) {
      it(`have a valid workflow as example ${index + 1} of ${page}`, async () => {
        const project = new Project({
          'example.task.md': example,
          '.crewplane/config.yml': 'version: "1.0"\nagents: {}\nsettings: {workspace: {enabled: true}}\n',
        });
        const { code, stderr } = await project.cli(['validate', '--mock', 'example.task.md']);
        assert.equal(code, 0, stderr);
      });
    }
  }
});

describe('package.json', () => {
  it('declares every command that a menu, a lens or a view calls', () => {
    const declared = commands.map(({ command }) => command);
    const source = inFolder('src/editor')
      .filter((name) => name.endsWith('.ts'))
      .map(read)
      .join('\n');
    const called = [
      ...Object.values(menus)
        .flat()
        .map(({ command }) => command),
      ...Array.from(source.matchAll(/(?:command: |executeCommand\()'(crewdeck\.\w+)'/g), (match) => match[1]),
    ];
    assert.deepEqual(
      called.filter((name) => !declared.includes(name)),
      [],
    );
    assert.deepEqual(
      declared.filter((name) => !new RegExp(`\\b${name.slice('crewdeck.'.length)}[:,( ]`).test(source)),
      [],
    );
  });
});
