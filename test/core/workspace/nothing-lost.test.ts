import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { UserError } from '../../../src/core/errors';
import { findRun } from '../../../src/core/records/history';
import { announceSaves } from '../../../src/core/records/saves';
import { undoChanges } from '../../../src/core/run/changes/undo';
import { MAIN, Project, workflow } from '../../support/project';
import { runHere } from '../../support/service';
import { picture } from '../../support/tree';

const STAGES = ['a', 'b', 'c'];
const FILES = ['one.txt', 'src/two.txt', 'new.txt', 'local.env', 'cache/data'];
const BODY = 'x\r\ny\r\nz\r\nw\r\n';
const START = {
  '.gitattributes': '* text=auto\n',
  '.gitignore': '*.env\n',
  'cache/.gitignore': '*\n',
  'one.txt': `user-a\r\n${BODY}`,
  'src/two.txt': `user-b\n${BODY}`,
  'local.env': 'user-c\n',
  'cache/data': 'user-d\n',
};

const file = fc.constantFrom(...FILES);
const userEdit = fc.record({ kind: fc.constantFrom('user adds above', 'user adds below'), file });
const agentEdit = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constantFrom('adds above', 'adds below', 'replaces', 'deletes'), file }),
  },
  fc.record({ kind: fc.constant('ignores'), rules: fc.subarray(['*.env', 'src/', '*.txt', '.gitignore']) }),
  fc.constant({ kind: 'deletes', file: 'cache/.gitignore' }),
);
const reversal = fc.record({
  kind: fc.constantFrom('undo', 'undo', 'redo'),
  stage: fc.constantFrom(undefined, ...STAGES),
});
const during = fc.array(fc.oneof({ weight: 3, arbitrary: agentEdit }, userEdit), { minLength: 1, maxLength: 4 });
const later = fc.array(fc.oneof({ weight: 2, arbitrary: reversal }, userEdit), { minLength: 3, maxLength: 6 });

const userLines = (files) =>
  Object.entries(files).flatMap(([name, text]) => (text.match(/user-\w+/g) ?? []).map((line) => `${name} ${line}`));

async function play(inGit, stageEdits, steps, seen) {
  const nodes = STAGES.map((id, at) => ({ id, mode: 'command', run: ['true'], needs: STAGES.slice(0, at) }));
  const project = new Project({ ...START, [MAIN]: workflow(nodes) }, { git: inGit });
  const removedByAgent = new Set();
  let count = 0;
  const edit = ({ kind, file, rules }) => {
    if (kind === 'ignores') return project.write({ '.gitignore': rules.join('\n') });
    const old = project.has(file) ? project.read(file) : '';
    const line = `${kind.startsWith('user') ? 'user' : 'agent'}-${++count}\n`;
    if (!kind.includes('adds')) for (const each of userLines({ [file]: old })) removedByAgent.add(each);
    if (kind === 'deletes') fs.rmSync(project.path(file), { force: true });
    else project.write({ [file]: kind === 'replaces' ? line : kind.endsWith('above') ? line + old : old + line });
    if (kind.startsWith('user')) announceSaves(project.root, [file]);
  };
  const outcome = await runHere(project, {
    onStart: (_folder, journal) =>
      journal.listen((event) => {
        if (event.event_type === 'invocation_started') stageEdits[STAGES.indexOf(event.node_id)].forEach(edit);
      }),
  });
  assert.equal(outcome.state.status, 'succeeded', outcome.state.error);

  for (const step of steps) {
    if (step.kind.startsWith('user')) {
      edit(step);
      continue;
    }
    const [before, redo] = [picture(project.root), step.kind === 'redo'];
    try {
      const report = await undoChanges(findRun(project.root, 'latest'), { stages: step.stage && [step.stage], redo });
      if (report.files.length) seen.add(step.kind);
      if (report.merged.length) seen.add('merge');
    } catch (error) {
      assert.ok(error instanceof UserError && /conflict/.test(error.message), error);
      assert.deepEqual(picture(project.root), before);
      seen.add('refusal');
    }
    const left = userLines(picture(project.root));
    const lost = userLines(before).filter((line) => !left.includes(line) && !(redo && removedByAgent.has(line)));
    assert.deepEqual(lost, []);
  }
}

describe('undo and redo, among edits by agents and by the user', () => {
  it("never lose a line of the user's, and change nothing when they refuse", async () => {
    const seen = new Set();
    const property = fc.asyncProperty(fc.boolean(), fc.tuple(during, during, during), later, (...args) =>
      play(...args, seen),
    );
    await fc.assert(property, { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 15), endOnFailure: true });
    assert.deepEqual([...seen].sort(), ['merge', 'redo', 'refusal', 'undo']);
  });
});
