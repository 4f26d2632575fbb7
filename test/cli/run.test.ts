import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import * as path from 'node:path';
import { ANSWER, APPROVE, Crew, command, gate, HANG, loop, OBJECT, step, turns } from '../support/crew';
import { Project, until } from '../support/project';

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const FINDS = 'echo "Notes <!-- findings --> - $seat <!-- /findings -->"';

describe('a first run', () => {
  it('works at once, and so does every starter', async () => {
    const project = new Project({ 'package.json': '{"scripts":{"test":"true"}}' });
    const exits = async (code: number, ...args: string[]) => {
      const ended = await project.cli(args);
      assert.equal(ended.code, code, ended.stderr);
      return ended.stderr;
    };
    await exits(0, 'init');
    await exits(0, 'validate');
    assert.match(await exits(0, 'run'), /Mock invoker active[\s\S]*Run ID: /);
    const folder = '.crewplane/workflows/starters';
    const starters = project.list(folder).filter((name) => name.endsWith('.task.md'));
    assert.ok(starters.length >= 5);
    for (const file of starters.map((name) => path.join(folder, name))) {
      // The tests of branches take this one to its end.
      if (file.includes('pull-request')) {
        assert.match(await exits(1, 'run', file), /run it on a new branch/);
        continue;
      }
      if (project.read(file).includes('mode: gate')) {
        await exits(3, 'run', file);
        await exits(0, 'approve', 'latest', 'signoff');
      }
      await exits(0, 'run', file);
    }
  });
});

describe('results', () => {
  it("have Crewplane's titles, findings, stubs and manifests", async () => {
    const crew = new Crew(
      [step('scan', [], { mode: 'parallel', providers: ['a', 'b', 'a'], findings: true, failure_threshold: 1 })],
      {
        scripts: { 'a@scan': FINDS, 'b@scan': 'echo broke >&2; exit 3' },
        front: { name: 'Demo Flow' },
      },
    );
    const { code, stdout } = await crew.cli(['run', '--json']);
    assert.equal(code, 0);
    const { run_key: key, stages } = JSON.parse(stdout);
    assert.match(key, /^demo-flow--5faeff63577e-\d{8}-\d{6}$/);
    const result = crew.read(stages[0].result);
    assert.match(
      result,
      /^# scan Results\n\nGenerated: [\d:T.-]+\n\n## a \(executor 1\)\n\nNotes .*\n\n---\n\n## b \(executor\)\n\n# Invocation Failed/,
    );
    assert.match(result, /## a \(executor 2\)/);
    assert.match(
      crew.read(crew.record('scan/b_executor_1_round1.md')),
      /^<!-- crewplane:invocation_failed -->\n[\s\S]*broke/,
    );
    assert.match(
      crew.read(crew.record('scan-findings.md', 'results')),
      /^## a \(executor 1\)\n\n- a@scan\n[\s\S]*b failed/,
    );
    const manifest = JSON.parse(crew.read(crew.record(`manifests/nodes/scan--${sha256('scan').slice(0, 12)}.json`)));
    assert.deepEqual(manifest.artifacts[0], {
      kind: 'output',
      relative_path: 'scan-result.md',
      sha256: sha256(result),
      size_bytes: result.length,
    });
    const run = JSON.parse(crew.read(crew.record('manifests/run.json')));
    assert.deepEqual(
      [run.crewdeck_format, run.status, run.workflow_identity],
      [2, 'succeeded', '.crewplane/workflows/main.task.md'],
    );
    assert.equal(crew.git('status', '--porcelain'), '');
  });

  it('fail a stage whose answer has two findings blocks', async () => {
    const crew = new Crew([step('scan', [], { findings: true })], { scripts: { 'a@scan': `${FINDS}; ${FINDS}` } });
    assert.match(await crew.run(1, ['a@scan']), /has 2 findings blocks/);
  });

  it('are checked when they are handed on, also by path', async () => {
    const crew = new Crew([step('one'), step('two', ['one']), step('three', ['two'])], {
      scripts: { 'a@two': `echo Forged > $(ls .crewplane/execution-results/*/one-result.md); ${ANSWER}` },
      prompts: { three: '{{one.output_path}}' },
    });
    assert.match(await crew.run(1, ['a@one', 'a@two']), /one-result\.md was changed/);
  });

  it("hold no value of an {{env:…}} token, and nor does any record but a gate's text", async () => {
    const nodes = [
      loop('work'),
      command('check', ['work'], 'test -n "$WHO"', { env: { WHO: '{{env:CLIENT}}' } }),
      gate('ok', ['check']),
    ];
    const crew = new Crew(nodes, {
      scripts: { 'b@work': turns(OBJECT, APPROVE) },
      prompts: { work: '{{env:CLIENT}}', ok: '{{env:CLIENT}}' },
    });
    Object.assign(crew.env, { CLIENT: 'Initech' });
    assert.doesNotMatch(await crew.expect(3, 'run'), /Initech/);
    assert.match(crew.prompt('a@work', 2) + crew.prompt('b@work', 2), /Initech[\s\S]*Initech/);
    assert.match(crew.read(crew.record('work/a_executor_0_round2.prompt.md')), /\{\{env:CLIENT\}\}/);
    assert.deepEqual(crew.recordsWith('Initech'), [crew.path(crew.record('ok/gate.md'))]);
  });
});

describe('a run', () => {
  it('repeats as often as asked, and ends at a failure', async () => {
    const crew = new Crew([step('one')], {
      front: { repeat_force_run_count: 2 },
      scripts: { 'a@one': turns(ANSWER, ANSWER, 'exit 1') },
    });
    assert.match(await crew.run(0, [], '--dry-run'), /pass 1 of 2/);
    await crew.run(0, ['a@one', 'a@one']);
    await crew.run(1, ['a@one']);
    assert.equal(crew.runKeys().length, 3);
  });

  it('says so when an agent deletes its records', async () => {
    const crew = new Crew([step('one')], {
      scripts: { 'a@one': `touch new; rm -r .crewplane/execution-*; ${ANSWER}` },
    });
    const said = await crew.run(1, ['a@one']);
    assert.match(said, /records were deleted while 'one' ran/);
    assert.doesNotMatch(said, /crewdeck diff/);
  });

  it('keeps a second one out, and can be stopped from another process', async () => {
    const crew = new Crew([step('one')], { scripts: { 'a@one': HANG } });
    const { done } = crew.start(['run']);
    await until(() => crew.has('../a@one.1'));
    assert.match(await crew.expect(1, 'run', '--force'), /already holds the lock/);
    await crew.expect(0, 'stop', 'latest');
    assert.equal((await done).code, 130);
    assert.equal(JSON.parse(crew.read(crew.record('manifests/run.json'))).cancel_reason, 'ui_stop_requested');
  });
});
