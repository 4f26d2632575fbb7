import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { Crew, command, gate, HANG, step, TICKET, TICKETS } from '../support/crew';
import { GITHUB_TOKEN } from '../support/planning';
import { config, Project, until } from '../support/project';

describe('secrets in a run', () => {
  it('reach no record, report or diff, whether known from .env or by their shape', async () => {
    const value = 'plum-orchard-gate-71';
    const crew = new Crew([step('build'), command('show', ['build'], 'cat "$OUTSIDE/said"')], {
      scripts: { 'a@build': 'cat "$OUTSIDE/said" | tee app.txt' },
      files: {
        '.gitignore': '.env*\n',
        '.env.local': `a stray line\nexport MAIL_PASSWORD="${value}" # ours\nREGION=north-by-northwest\n`,
        '../said': `Used ${value} and ${GITHUB_TOKEN} in north-by-northwest\n`,
      },
    });
    await crew.run(0, ['a@build']);
    for (const args of [['diff'], ['runs', 'show', 'latest', '--report']])
      assert.match(await crew.expect(0, ...args), /Used \[masked\] and \[masked\] in north-by-northwest/);
    assert.deepEqual([...crew.recordsWith(value), ...crew.recordsWith(GITHUB_TOKEN)], []);
  });

  it("reach no record, report or diff from a stage's own env", async () => {
    const values = ['plum-orchard-gate-71', 'pear-orchard-gate-72'];
    const env = { DEPLOY_TOKEN: values[0], API_TOKEN: '{{env:HANDED}}' };
    const crew = new Crew([command('show', [], 'echo "Used $DEPLOY_TOKEN and $API_TOKEN" | tee app.txt', { env })]);
    crew.env.HANDED = values[1];
    await crew.run(0, []);
    for (const args of [['diff'], ['runs', 'show', 'latest', '--report']])
      assert.match(await crew.expect(0, ...args), /Used \[masked\] and \[masked\]/);
    assert.deepEqual(
      values.flatMap((value) => crew.recordsWith(value)),
      [crew.path('.crewplane/workflows/main.task.md')],
    );
  });

  it('are told from the mere text of a mask, unless an agent may be repeating a real one', async () => {
    const use = command('use', ['say'], 'touch used', { env: { VALUE: '{{say.output}}' } });
    const scripts = { 'a@say': 'echo "The log shows [masked]"' };
    await new Crew([step('say'), use], { scripts }).run(0, ['a@say']);
    const crew = new Crew([command('get', [], 'echo "$MY_TOKEN"'), step('say', ['get']), use], { scripts });
    crew.env.MY_TOKEN = GITHUB_TOKEN;
    assert.match(await crew.run(1, ['a@say']), /VALUE would get \[masked\]/);
  });

  it('stop a command that would get a mask for a value, as text or in a file', async () => {
    const use = (id, template) => command(id, ['get'], `touch ${id}`, { env: { VALUE: template } });
    const crew = new Crew([
      command('get', [], 'echo "$MY_TOKEN"'),
      use('text', '{{get.output}}'),
      use('file', '{{get.output_path}}'),
      use('direct', '{{env:MY_TOKEN}}'),
    ]);
    crew.env.MY_TOKEN = GITHUB_TOKEN;
    assert.match(await crew.run(1, []), /VALUE would get \[masked\]/);
    assert.deepEqual(
      ['text', 'file', 'direct'].filter((name) => crew.has(name)),
      ['direct'],
    );
  });

  it('are kept from an agent with a warning, also after a resume, and the rest of the text stays', async () => {
    const crew = new Crew([TICKET, gate('ok', ['ticket']), step('build', ['ticket', 'ok'])], {
      front: TICKETS.front,
      prompts: { build: '{{file:settings.ini}}' },
      files: { ...TICKETS.files, 'settings.ini': 'DB_PASSWORD=k3x9pq7w\n' },
    });
    await crew.run(3, [], '--input', `ticket=Make password = getPassword() take ${GITHUB_TOKEN}`);
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.expect(0, 'resume');
    assert.match(crew.prompt('a@build', 1), /DB_PASSWORD=\[masked\].*password = getPassword\(\) take \[masked\]/s);
    assert.match((await crew.show()).stages.at(-1).notices.join(), /settings\.ini.*the result of 'ticket'/);
  });
});

describe('a throwaway copy', () => {
  async function planning() {
    const script = `if [ -e "$OUTSIDE/started" ]; then printf '1. Tidy.\\nPLAN READY\\n'; else touch "$OUTSIDE/started"; ${HANG}; fi`;
    const project = new Project({ '.crewplane/config.yml': config({ bot: script }), '../tmp/.keep': '' });
    project.env.TMPDIR = project.path('../tmp');
    const { child } = project.start(['plan', '--agent', 'bot', 'Tidy up']);
    await until(() => project.has('../started'));
    const copies = () => project.list('../tmp').filter((name) => name.startsWith('crewdeck-copy-'));
    return { project, child, copies };
  }

  it('stays while its call lives, and goes when Crewdeck is killed', async () => {
    const { project, child, copies } = await planning();
    const { code, stderr } = await project.cli(['plan', '--agent', 'bot', 'Another']);
    const left = copies();
    child.kill('SIGKILL');
    assert.deepEqual([code, left.length], [0, 1], stderr);
    await until(() => !copies().length);
  });

  it('is removed by the next call if nothing was left to do it', async () => {
    const { project, child, copies } = await planning();
    const [name] = copies();
    child.kill('SIGKILL');
    await until(() => !copies().length);
    fs.mkdirSync(project.path(`../tmp/${name}`));
    await project.cli(['plan', '--agent', 'bot', 'Another']);
    assert.deepEqual(copies(), []);
  });
});
