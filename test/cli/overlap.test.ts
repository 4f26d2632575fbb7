import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { Crew, crewWorkflow, step, waitFor } from '../support/crew';
import { config, MAIN, Project, stage, workflow } from '../support/project';
import { fails, succeeds } from '../support/tree';

const LINES = 'one\ntwo\nthree\nfour\nfive\n';
const ended = (id: string) =>
  `until grep -qs '"node_finished","node_id":"${id}"' .crewplane/execution-stages/*/logs/events.ndjson; do sleep 0.02; done`;

/** `slow` starts with `first`. Then `quick` runs to its end, and `slow` goes on with `last`. */
function overlapping(first: string, quick: string, last: string) {
  return new Crew([step('quick'), step('slow')], {
    files: { file: LINES },
    scripts: {
      'a@quick': `${waitFor('read')}; ${quick}; echo done`,
      'a@slow': `${first}; : > "$OUTSIDE/read"; ${ended('quick')}; ${last}; echo done`,
    },
  });
}

describe('stages that overlap', () => {
  const stale = 'old=$(cat file)';
  for (const [what, scripts] of Object.entries({
    'appends to a stale copy': [stale, 'echo by quick >> file', 'printf "%s\\nby slow\\n" "$old" > file'],
    'edits another line of a stale copy': [stale, 'sed -i s/one/1/ file', 'echo "$old" | sed s/five/5/ > file'],
    'brings back a removed line': [stale, 'sed -i /two/d file', 'echo "$old" | sed s/five/5/ > file'],
    'reverts with Git': [':', 'echo six >> file; echo x > other', 'git checkout -q file'],
    'deletes the file': [':', 'echo six >> file', 'rm file'],
    'does so to one of its files': [stale, 'echo quick | tee other >> file', 'printf "%s\\nslow\\n" "$old" > file'],
    'writes the same new file': [':', 'echo quick > file2', 'echo slow > file2'],
  })) {
    it(`fail the one that ${what}`, async () => {
      const crew = overlapping(...(scripts as [string, string, string]));
      assert.match(await crew.expect(1, 'run'), /same time as 'quick', whose edit is now gone from: file/);
      assert.deepEqual(await crew.statuses(), { quick: 'succeeded', slow: 'failed' });
    });
  }

  for (const [what, scripts] of Object.entries({
    'edit neighbouring lines': [':', 'sed -i s/one/1/ file', 'sed -i s/two/2/ file'],
    'append in turn': [':', 'echo six >> file', 'echo seven >> file'],
    'add to one line': [':', 'sed -i "1s/$/ quick/" file', 'sed -i "1s/$/ slow/" file'],
    'revise their own lines': ['sed -i s/five/draft/ file', 'sed -i s/one/1/ file', 'sed -i s/draft/5/ file'],
    'rewrite or remove their own new files': ['echo 1 | tee tmp > own', 'echo x > other', 'rm tmp; echo 2 > own'],
    'rewrite their own edit of an old file': ['echo draft > file', 'echo x > other', 'echo final > file'],
    'revise a part of what they added': ['seq 3 >> file', ':', 'sed -i s/2/9/ file'],
    'remove a scratch file beside one that edits nothing': ['echo 1 > tmp', ':', 'rm tmp'],
  })) {
    it(`may ${what}`, () => overlapping(...(scripts as [string, string, string])).expect(0, 'run'));
  }

  it('bring a lost edit back with the command that the failure names', async () => {
    const crew = overlapping(':', 'echo six >> file', '[ $turn != 1 ] || git checkout -q file');
    const [, command] = /'crewdeck (resume [^']*)'/.exec(await crew.expect(1, 'run'));
    await crew.cli(command.split(' '));
    await crew.expect(0, 'resume');
    assert.equal(crew.read('file'), `${LINES}six\n`);
  });

  it('let a later stage rewrite finished work, and share a diff only where they met', async () => {
    const crew = new Crew([step('first'), step('second', ['first']), step('long')], {
      scripts: {
        'a@first': 'echo first > app.txt; echo done',
        'a@second': `echo second | tee late > app.txt; : > "$OUTSIDE/wrote"; ${ended('long')}; echo done`,
        'a@long': `${waitFor('wrote')}; echo done`,
      },
    });
    await crew.expect(0, 'run');
    const said = await crew.expect(0, 'diff', 'latest', 'first');
    assert.match(said, /-one\n\+first\n[\s\S]*share their changes: first, long\./);
    assert.doesNotMatch(said, /late/);
    await crew.expect(0, 'undo');
    assert.deepEqual([crew.read('app.txt'), crew.has('late')], ['one\n', false]);
  });

  describe('and say what they edit', () => {
    const says = (file: string) =>
      [
        {
          type: 'item.completed',
          item: { id: '1', type: 'file_change', changes: [{ path: file }], status: 'completed' },
        },
        { type: 'item.completed', item: { id: '2', type: 'agent_message', text: 'done' } },
        { type: 'turn.completed', usage: {} },
      ]
        .map((event) => `echo '${JSON.stringify(event)}'`)
        .join('; ');
    function reporting(quick: string, first: string, last: string) {
      const project = new Project({
        file: LINES,
        [MAIN]: workflow([stage('quick', ['codex']), stage('slow', ['codex'])], { quick: 'QUICK', slow: 'SLOW' }),
      });
      const slow = `${first}; : > "$OUTSIDE/read"; ${ended('quick')}; ${last}`;
      project.write({
        '../bin/codex': `#!/bin/sh\nif grep -q QUICK; then ${waitFor('read')}; ${quick}; else ${slow}; fi`,
      });
      chmodSync(project.path('../bin/codex'), 0o755);
      project.env.PATH = `${project.path('../bin')}:${project.env.PATH}`;
      return project;
    }

    it('keep their files apart, and leave what none of them names unless it is chosen', async () => {
      const project = reporting(
        `echo q | tee q > unnamed; ${says('q')}`,
        'echo draft > file',
        `echo final > file; ${says('file')}`,
      );
      await succeeds(project, ['run']);
      assert.match((await succeeds(project, ['undo', 'latest', 'quick'])).stderr, /unnamed, because it may be yours/);
      assert.deepEqual([project.list('.'), project.read('file')], [['file', 'unnamed'], 'final\n']);
      await succeeds(project, ['undo', 'latest', 'quick', '--file', 'unnamed']);
      await succeeds(project, ['undo']);
      assert.deepEqual([project.list('.'), project.read('file')], [['file'], LINES]);
    });

    it("fail the one that deletes the other's new file", () =>
      fails(reporting(`echo q > q; ${says('q')}`, ':', `rm q; ${says('file')}`), ['run'], /now gone from: q\./));
  });
});

describe('a foreach that edits', () => {
  function editing(items: number, settings) {
    const body = [{ id: 'item', mode: 'input', source: '{{file:app.txt}}' }, step('fix', ['item'])];
    const each = { id: 'all', mode: 'foreach', workflow: 'one.task.md', item_input: 'item' };
    return new Project({
      'app.txt': 'one',
      '.crewplane/config.yml': config({ a: 'echo x > "$(grep -o "out-[0-9]*" | head -n 1).txt"; echo done' }, settings),
      '.crewplane/workflows/one.task.md': crewWorkflow(body, {}, { name: 'One', inputs: { item: 'item' } }),
      [MAIN]: crewWorkflow([{ ...each, items: Array.from({ length: items }, (_, at) => ({ file: `out-${at}` })) }]),
    });
  }

  it('stands for its instances in diff, undo and redo', async () => {
    const project = editing(3, { max_concurrent_nodes: 1 });
    await succeeds(project, ['run', 'main']);
    const all = 'out-0.txt\nout-1.txt\nout-2.txt\n';
    assert.equal((await succeeds(project, ['diff', 'latest', 'all', '--name-only'])).stdout, all);
    assert.equal((await succeeds(project, ['undo', 'latest', 'all.i1.fix'])).stdout, 'out-1.txt\n');
    assert.equal((await succeeds(project, ['undo', 'latest', 'all'])).stdout, 'out-0.txt\nout-2.txt\n');
    assert.equal((await succeeds(project, ['redo', 'latest', 'all'])).stdout, all);
  });

  it('has each file once in the report, however many instances overlap', async () => {
    const project = editing(12, { max_concurrent_nodes: 6 });
    await succeeds(project, ['run', 'main']);
    const { stdout } = await succeeds(project, ['runs', 'show', 'latest', '--report']);
    assert.equal(stdout.match(/^out-\d+\.txt$/gm)?.length, 12);
  });
});
