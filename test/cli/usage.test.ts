import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as path from 'node:path';
import { PlanningProject } from '../support/planning';

describe('the command line', () => {
  it('has every command and flag of --help in its section of docs/cli.md', async () => {
    const project = new PlanningProject();
    const sections = readFileSync(path.resolve(__dirname, '../../docs/cli.md'), 'utf8').split(/^## /m);
    const seen: string[] = [];
    const check = async (words: string[]) => {
      const name = ['crewdeck', ...words].join(' ');
      const [, options, commands = ''] = (await project.cli([...words, '--help'])).stdout.split(
        /^(?:Options|Commands):$/m,
      );
      const own = sections.filter((text) =>
        new RegExp(`${words.length ? '^\\| .*' : ''}\`${name}[ \`]`, 'm').test(text),
      );
      assert.ok(own.length, `${name} is not documented`);
      for (const [, flag] of options.matchAll(/^ {2}(?:-\w, )?(--(?!help)[\w-]+)/gm))
        assert.match(own.join(''), new RegExp(`\`${flag}[ \`]`), `${name} ${flag} is not documented`);
      seen.push(name);
      for (const command of commands.match(/(?<=^ {2})(?!help)[a-z]+/gm) ?? []) await check([...words, command]);
    };
    await check([]);
    assert.ok(seen.includes('crewdeck runs logs'));
  });

  const mistakes: [string, number, RegExp][] = [
    ['rn --force', 2, /Unknown command 'rn'\. Did you mean 'run'\?/],
    ['ask --nope', 2, /unknown option '--nope'/],
    ['ask --effort huge x', 2, /minimal, low, medium/],
    ['ask --timeout soon x', 2, /must be a number/],
    ['ask --max-turns 1.5 x', 2, /whole number/],
    ['ask --agents , x', 2, /takes names/],
    ['ask --no-explore x', 2, /applies to plan mode/],
    ['ask --save . x', 2, /is a folder/],
    ['plan', 1, /plan requires a prompt \(positional, --prompt, or stdin\)/],
    ['ask x', 1, /No agent is chosen/],
    ['ask --agents mock,claud x', 1, /Did you mean 'claude'\?/],
    ['ask --agent mock --with-file gone x', 1, /File not found: gone/],
  ];
  for (const [line, code, message] of mistakes) {
    it(`names the cause of '${line}', with no stack trace`, async () => {
      const result = await new PlanningProject({}, {}, { git: false }).cli(line.split(' '));
      assert.deepEqual([result.code, result.stdout], [code, '']);
      assert.match(result.stderr, message);
      assert.doesNotMatch(result.stderr, /^\s+at /m);
    });
  }
});
