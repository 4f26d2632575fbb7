import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import fc from 'fast-check';
import { openProject } from '../../../src/core/agents/open-project';
import {
  addComments,
  COMMENTS_FILE,
  openComments,
  removeComment,
  updateComments,
} from '../../../src/core/plan/comments';
import { gatherContext } from '../../../src/core/plan/context';
import { readCritique } from '../../../src/core/plan/critique';
import { checkAgainstPlan, implementationWorkflow, planToWorkflow } from '../../../src/core/plan/implement';
import { stateOf } from '../../../src/core/plan/progress';
import { Plan } from '../../../src/core/plan/store';
import { plannedFiles } from '../../../src/core/plan-format/files';
import { plannedSteps } from '../../../src/core/plan-format/steps';
import { announceSaves } from '../../../src/core/records/saves';
import { loadWorkflow } from '../../../src/core/workflow/load';
import { bundle } from '../../support/bundle';
import { planText } from '../../support/plan-text';
import { PLAN, PlanningProject, SAY_PLAN } from '../../support/planning';

const { critiquePlan, draftPlan, revisePlan } = bundle('plan/draft');

/** Answers with the file `answer`, beside the project, and fails without one. */
const SCRIPTED = 'cat >"$HOME/../prompt"; cat "$HOME/../answer"';

function setUp(scripts = {}) {
  const project = new PlanningProject({ scripted: SCRIPTED, ...scripts }, { '../answer': PLAN });
  const opened = openProject(project);
  opened.agents.environmentOf = () => project.env;
  const by = (agent, onEvent = () => undefined) => ({
    agent,
    explore: true,
    signal: new AbortController().signal,
    onEvent,
  });
  const draft = async (agent, request = 'Add retries', context = []) =>
    new Plan(project.root, (await draftPlan(opened, request, context, by(agent))).plan.file);
  return { project, opened, by, draft };
}

function comment(plan, quote, text) {
  const line = plan.text.split('\n').findIndex((each) => each.includes(quote));
  return addComments(plan, [{ line, quote: plan.text.split('\n')[line], text, author: 'you' }])[0];
}

const edit = (plan, from, to) => fs.writeFileSync(plan.file, plan.text.replace(from, to));
const texts = (plan) => openComments(new Plan(plan.root, plan.file)).map(({ text }) => text);

describe('reviewing a plan', () => {
  it('plans from the buffer, and the mock is well-formed at each turn', async () => {
    const { project, opened, by, draft } = setUp();
    const { blocks } = await gatherContext(opened, [
      { kind: 'selection', file: project.path('a.ts'), firstLine: 1, lastLine: 2, text: 'unsaved' },
    ]);
    const plan = await draft('mock', 'Add retries', blocks);
    assert.match(plan.brief, /selection: a\.ts \(lines 1-2\)\nunsaved/);
    assert.equal((await critiquePlan(opened, plan, by('mock'))).added, 1);
    assert.match(openComments(plan)[0].quote, /^1\. /);
    edit(plan, 'change: Add retries', 'change: Add three retries');
    await revisePlan(opened, plan, '', by('mock'));
    await revisePlan(opened, plan, 'Log each one', by('mock'));
    assert.match(
      plannedSteps(plan.text).join('|'),
      /^Read[^|]*\|[^|]*three retries\|[^|]*\|[^|]*checked[^|]*\|[^|]*Log each one$/,
    );
    assert.deepEqual([plan.info.status, plan.info.mock, plannedFiles(plan.text)[0].path], ['ready', true, 'a.ts']);
  });

  it('does not blame the agent for what was saved in the editor', async () => {
    const { project, opened, by } = setUp({
      waits: `cat >/dev/null; echo; until [ -e "$OUTSIDE/saved" ]; do sleep 0.05; done; ${SAY_PLAN}`,
    });
    const save = () => {
      project.write({ 'a.ts': 'typed', '../saved': '' });
      announceSaves(project.root, ['a.ts']);
    };
    const { failure, meanwhile } = await draftPlan(opened, 'x', [], by('waits', save));
    assert.deepEqual([failure, meanwhile.paths], [undefined, ['a.ts']]);
  });

  describe('comments', () => {
    it('follow a line that is moved, renumbered and reworded', async () => {
      const plan = await setUp().draft('scripted');
      comment(plan, '1. Change it.', 'How?');
      edit(plan, '1. Change it.', '1. Look first.\n2. Think.\n3. Change it carefully.');
      assert.equal(plan.text.split('\n')[openComments(plan)[0].line], '3. Change it carefully.');
    });

    it('survive a reload, a failed send and an approval, and go once delivered', async () => {
      const { project, opened, by, draft } = setUp({ fails: 'echo half; exit 1' });
      const plan = await draft('scripted');
      comment(plan, 'Change it', 'first');
      comment(plan, 'None', 'second');
      removeComment(plan, comment(plan, 'None', 'withdrawn').id);
      const { failure, partial } = await revisePlan(opened, plan, '', by('fails'));
      assert.deepEqual([Boolean(failure), project.read(partial), plan.body], [true, 'half\n', PLAN.trim()]);
      plan.approve();
      assert.deepEqual(texts(plan), ['first', 'second']);
      await revisePlan(opened, plan, '', by('scripted'));
      assert.match(project.read('../prompt'), /On "1\. Change it\.", from you:\nfirst.*second/s);
      assert.deepEqual([texts(plan), plan.info.status], [[], 'ready']);
    });

    it('outlast damage to their file', async () => {
      const plan = await setUp().draft('scripted');
      comment(plan, 'Change it', 'before');
      fs.appendFileSync(plan.path(COMMENTS_FILE), '\n{"id":"cut sho');
      comment(plan, 'None', 'after');
      assert.deepEqual(texts(plan), ['before', 'after']);
    });

    it('come from a critique, in whichever form', async () => {
      const { project, opened, by, draft } = setUp();
      const plan = await draft('scripted');
      const number = plan.text.split('\n').indexOf('1. Change it.') + 1;
      for (const answer of [
        `Points:\n- **L${number}:** Vague.\nVery.\n2. Line 999: Late.`,
        'No comments.',
        'Too short.',
      ]) {
        project.write({ '../answer': answer });
        await critiquePlan(opened, plan, by('scripted'));
      }
      assert.deepEqual(
        openComments(plan).map(({ quote, text }) => [quote, text]),
        [
          ['## Steps', 'Too short.'],
          ['1. Change it.', 'Vague.\nVery.'],
          ['', 'Late.'],
        ],
      );
    });
  });

  it("keeps a critique's general remark, and a point on several lines", () => {
    const read = (answer) =>
      readCritique(answer, ['', '# Plan', ...'abcdefghij']).map(({ line, text }) => `${line + 1} ${text}`);
    assert.deepEqual(read('The approach is wrong:\n\nL7, L9: Twice.\nL3: Once.'), [
      '2 The approach is wrong:',
      '7 Twice.',
      '9 Twice.',
      '3 Once.',
    ]);
    assert.deepEqual(read('Не годится.\nL3: Once.'), ['2 Не годится.', '3 Once.']);
    assert.deepEqual([read('計画が薄すぎる。'), read('**No comments.**')], [['2 計画が薄すぎる。'], []]);
    assert.deepEqual(read('## Review\n1. **Lines 4 and 6** – A\n- `L5-L8`: B\n[L3] (step 1): C\nL4/L5: D'), [
      '4 A',
      '6 A',
      '5 B',
      '3 C',
      '4 D',
      '5 D',
    ]);
  });

  describe('a revision', () => {
    it('needs something to say', async () => {
      const { opened, by, draft } = setUp();
      await assert.rejects(revisePlan(opened, await draft('mock'), ' ', by('mock')), /nothing to send/);
    });

    it('is no question for a remark below its closing line', async () => {
      const { project, opened, by, draft } = setUp();
      const plan = await draft('scripted');
      project.write({ '../answer': '## Steps\n1. Do less.\n\nPLAN READY\n\nTell me if you want more changes.' });
      await revisePlan(opened, plan, 'Less', by('scripted'));
      assert.deepEqual([plan.info.asked, plannedSteps(plan.body)], [undefined, ['Do less.']]);
    });

    it('retells the whole exchange, also past a question, which leaves the plan and comments', async () => {
      const { project, opened, by, draft } = setUp();
      const plan = await draft('scripted');
      comment(plan, 'Change it', 'Use backoff');
      edit(plan, 'None.', 'Slow networks.');
      project.write({ '../answer': 'How many times?' });
      await revisePlan(opened, plan, '', by('scripted'));
      assert.deepEqual(
        [plan.body, texts(plan), plan.info.asked.question],
        [PLAN.replace('None.', 'Slow networks.').trim(), ['Use backoff'], 'How many times?'],
      );
      project.write({ '../answer': PLAN });
      await revisePlan(opened, plan, 'Three', by('scripted'));
      assert.deepEqual([texts(plan), plan.info.asked], [[], undefined]);
      assert.match(
        project.read('../prompt'),
        /^\[plan-mode\].*Add retries.*Change it.*How many times\?.*Slow networks.*Use backoff.*Three/s,
      );
    });

    it("goes on in the agent's session, and retells where that is gone", async () => {
      const { project, opened, by, draft } = setUp();
      const plan = await draft('claude');
      await revisePlan(opened, plan, 'Shorter', by('claude'));
      project.write({ '../forgot': '' });
      assert.equal((await revisePlan(opened, plan, 'Longer', by('claude'))).failure, undefined);
      assert.deepEqual(
        project.calls.map(({ args, prompt }) => [args.includes('--resume'), prompt.includes('Add retries')]),
        [
          [false, true],
          [true, false],
          [true, false],
          [false, true],
        ],
      );
    });

    it('loses nothing that was written during the call', async () => {
      const { opened, by, draft } = setUp();
      const plan = await draft('mock');
      const { id } = comment(plan, '1. ', 'as sent');
      const meanwhile = () => {
        edit(plan, /## Risks\n(?!-)/, '## Risks\n- Typed meanwhile.\n');
        updateComments(plan, [{ id, text: 'reworded' }]);
        comment(plan, 'Callers', 'new');
      };
      await revisePlan(opened, plan, '', by('mock', meanwhile));
      assert.deepEqual(texts(plan), ['reworded', 'new']);
      assert.match(plan.text, /As you commented: as sent.*## Risks\n- Typed meanwhile\.\n/s);
    });
  });

  describe('carrying it out', () => {
    it('needs an approval of this very text', async () => {
      const plan = await setUp().draft('scripted');
      assert.throws(() => implementationWorkflow(plan, 'mock'), /Approve the plan first/);
      plan.approve();
      edit(plan, /\n/g, '\r\n');
      assert.equal(plan.info.status, 'approved');
      edit(plan, 'Change it', 'Delete it');
      assert.throws(() => implementationWorkflow(plan, 'mock'), /Approve the plan first/);
    });

    it('is an ordinary run, whose changes are checked against the plan', async () => {
      const { project, draft } = setUp({
        builder:
          'cat >"$OUTSIDE/prompt"; mkdir test; for f in a.ts extra.ts test/a.test.ts; do echo new >$f; done; echo ok',
      });
      project.write({ '../answer': PLAN.replace('- `a.ts`', '- `a.ts` {{env:HOME}}\n- `b.ts`\n- `test/*.test.ts`') });
      const plan = await draft('scripted');
      comment(plan, 'Change it', 'Gently');
      plan.approve();
      assert.deepEqual(project.list('.crewplane/execution-stages'), []);
      assert.equal((await project.cli(['run', implementationWorkflow(plan, 'builder')])).code, 0);
      assert.match(project.read('../prompt'), /\{\{env:HOME\}\}.*Gently.*Add retries/s);
      plan.update({ run: project.list('.crewplane/execution-stages')[0] });
      assert.equal((await stateOf(plan, true)).status, 'implemented');
      assert.deepEqual(await checkAgainstPlan(plan), {
        run: plan.record.run,
        asPlanned: ['a.ts', 'test/a.test.ts'],
        unplanned: ['extra.ts'],
        untouched: ['b.ts'],
      });

      project.write({
        '.crewplane/config.yml': project.read('.crewplane/config.yml').replace('mkdir test', 'echo new >b.ts'),
      });
      await project.cli(['run', plan.path('implement.task.md'), '--from', 'implement', '--note', 'And b']);
      assert.deepEqual((await checkAgainstPlan(plan)).asPlanned, ['a.ts', 'b.ts', 'test/a.test.ts']);
    });

    it('counts only while the changes of its run stand', async () => {
      const { project, draft } = setUp({
        fails: 'echo half >a.ts; exit 1',
        idles: 'echo ok',
        builds: 'cat >"$OUTSIDE/prompt"; echo new >a.ts; echo new >b.ts; echo ok',
      });
      const plan = await draft('scripted');
      plan.approve();
      fs.appendFileSync(plan.file, '\nMind the cache.\n');
      const state = async () => {
        const { status, setback, edited } = await stateOf(plan, true);
        return [status, setback, edited && 'edited'].filter(Boolean).join();
      };
      const implement = async (agent) => {
        await project.cli(['run', '--force', implementationWorkflow(plan, agent)]);
        plan.update({ run: (await project.latestRun()).run_key });
        return state();
      };
      assert.equal(await implement('fails'), 'approved,failed');
      assert.equal(await implement('idles'), 'approved,unchanged');
      assert.equal(await implement('builds'), 'implemented');
      assert.match(project.read('../prompt'), /Notes to heed\nMind the cache\./);
      plan.approve();
      assert.equal(await state(), 'implemented');
      await project.cli(['undo', 'latest', '--file', 'b.ts']);
      assert.equal(await state(), 'implemented');
      await project.cli(['undo', 'latest']);
      assert.equal(await state(), 'approved,undone');
      await project.cli(['redo', 'latest']);
      edit(plan, 'Change it', 'Changed it');
      assert.equal(await state(), 'implemented,edited');
      await project.cli(['run', '--force', plan.path('implement.task.md')]);
      const { run, asPlanned, unplanned } = await checkAgainstPlan(plan);
      assert.deepEqual([run, [...asPlanned, ...unplanned].sort()], [plan.record.run, ['a.ts', 'b.ts']]);
    });

    it('gives valid workflows, whatever the request and the plan hold', () => {
      const { root } = setUp().project;
      fc.assert(
        fc.property(planText, planText, (request, text) => {
          const plan = Plan.create(root, request, 'mock', true);
          plan.write(plan.addRevision(`## Steps\n1. x${text}\n\nPLAN READY`, {}));
          plan.approve();
          const stagesOf = (file) => {
            const { graph, problems } = loadWorkflow({ root, file });
            assert.deepEqual(
              problems.filter(({ code }) => code !== 'template-not-expanded').map(({ message }) => message),
              [],
            );
            return graph.stages;
          };
          assert.equal(stagesOf(implementationWorkflow(plan, 'mock')).length, 1);
          const stages = stagesOf(planToWorkflow(plan, 'mock'));
          assert.equal(stages.length, plannedSteps(plan.body).length);
          for (const [index, { prompt }] of stages.entries())
            assert.equal(prompt.flatMap(({ parts }) => parts).filter(({ kind }) => kind !== 'text').length, index && 1);
        }),
        { seed: 5, numRuns: 60 },
      );
    });
  });
});
