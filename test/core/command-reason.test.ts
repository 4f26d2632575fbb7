import assert from 'node:assert/strict';
import { execaSync } from 'execa';
import { reasonIn } from '../../src/core/run/stages/command-reason';
import { Project } from '../support/project';

describe("a failed command's reason", () => {
  const script = (code: string) => ({ 'package.json': '{"name":"p","scripts":{"test":"node t.js"}}', 't.js': code });
  const inWorkspace = (files: object) => ({
    'package.json': '{"workspaces":["p"]}',
    ...Object.fromEntries(Object.entries(files).map(([name, text]) => [`p/${name}`, text])),
  });
  const cases: [string, object, RegExp][] = [
    ['npm test', { 'package.json': '{}' }, /Missing script: "test"$/],
    ['npm run build', {}, /Could not read package\.json/],
    ['npm test', script('throw new TypeError("no cart")'), /^TypeError: no cart$/],
    ['npm test --workspaces', inWorkspace(script('console.log("2 failing"); process.exit(1)')), /^2 failing$/],
    [
      'node --test t.js',
      script('require("node:test")("sums", () => require("assert").strictEqual(1, 2))'),
      /strictly equal|sums/,
    ],
  ];
  for (const [command, files, reason] of cases)
    it(`of ${command} matches ${reason}`, () => {
      const { root, env } = new Project(files, { git: false });
      const options = {
        cwd: root,
        env: { ...env, npm_config_update_notifier: 'false' },
        extendEnv: false,
        reject: false,
      };
      assert.match(reasonIn(execaSync('sh', ['-c', `${command} 2>&1`], options).stdout), reason);
    });
});
