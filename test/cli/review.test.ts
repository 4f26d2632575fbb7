import assert from 'node:assert/strict';
import { ANSWER, APPROVE, Crew, loop, OBJECT, step, turns } from '../support/crew';

const ROUND = ['a@work', 'b@work'];
const statusOf = (crew: Crew) => JSON.parse(crew.read(crew.record('work/review-state/review-loop-status.json')));
const STAGE_FOLDER = '$(ls -d .crewplane/execution-stages/*/work)';

describe('review loops', () => {
  it('gives fixed work a fresh audit, and keeps the files of each', async () => {
    const crew = new Crew([loop('work', { audit_rounds: 3 })], { scripts: { 'b@work': turns(OBJECT, APPROVE) } });
    await crew.run(0, [...ROUND, ...ROUND, 'b@work']);
    assert.match(crew.prompt('b@work', 2), /Fault 1/);
    assert.doesNotMatch(crew.prompt('b@work', 3), /Fault 1/);
    assert.match(
      crew.result('work'),
      /## a \(executor\)\n\nAnswer of a@work\.2\n\n---\n\n## b \(reviewer\)[\s\S]*NO_FINDINGS/,
    );
    const status = statusOf(crew);
    assert.deepEqual([status.consensus_reached, status.executed_audit_rounds], [true, 2]);
    const first = (name: string) => crew.read(crew.record(`work/review-audit-round-1/${name}`));
    assert.match(first('review-state/review-inbox-round-1.md'), /Fault 1/);
    assert.equal(JSON.parse(first('review-state/b-reviewer-0-round-1.state.json')).verdict, 'CHANGES_REQUESTED');
    assert.equal(JSON.parse(first('b_reviewer_0_round2.review.json')).normalized_verdict, 'NO_FINDINGS');
    assert.ok(crew.has(crew.record('work/logs/b/b-reviewer-0-audit2-round1.log')));
  });

  it('hands a fault outside the closing block to the executor, and keeps it in the result', async () => {
    const crew = new Crew([loop('work', { continue_on_failure: true })], {
      scripts: { 'b@work': `printf '## Blockers\n- Tax is left out\n\n'; ${APPROVE}` },
    });
    assert.match(await crew.run(0, [...ROUND, ...ROUND]), /work: not approved/);
    assert.match(crew.prompt('a@work', 2), /Tax is left out/);
    assert.match(crew.result('work'), /Tax is left out/);
  });

  it('does not review an answer that only points to an earlier one', async () => {
    const crew = new Crew([loop('work', { depth: 2 })], {
      scripts: { 'a@work': turns(ANSWER, 'echo See a_executor_0_round1.md', ANSWER), 'b@work': turns(OBJECT, APPROVE) },
    });
    await crew.run(0, [...ROUND, 'a@work', ...ROUND]);
    assert.match(crew.prompt('a@work', 3), /Answer of a@work\.1[\s\S]*Fault 1/);
    assert.equal(statusOf(crew).invalid_candidate_round_count, 1);
  });

  it('ends after two rounds that change nothing, and counts a file edit as progress', async () => {
    const crew = new Crew([loop('work', { depth: 9 })], {
      scripts: {
        'a@work': turns('echo Same', 'echo Same', 'echo Same', 'echo Same', 'touch new; echo Same'),
        'b@work': turns(OBJECT, APPROVE),
      },
    });
    assert.match(await crew.run(1, [...ROUND, 'a@work', 'a@work']), /no_progress/);
    assert.match(crew.prompt('a@work', 3), /last attempt changed nothing/);
    await crew.run(1, ['a@work'], '--one-more-round', 'work');
    await crew.run(0, ROUND, '--one-more-round', 'work');
  });

  it('resumes from its last finished call, twice over', async () => {
    const crew = new Crew([loop('work', { depth: 3 })], {
      scripts: { 'a@work': turns(ANSWER, 'exit 1', ANSWER), 'b@work': turns(OBJECT, 'exit 1', APPROVE) },
    });
    await crew.run(1, [...ROUND, 'a@work']);
    await crew.run(1, ROUND);
    await crew.run(0, ['b@work']);
    assert.match(crew.prompt('a@work', 3), /Answer of a@work\.1[\s\S]*Fault 1/);
    assert.match(crew.prompt('b@work', 3), /Fault 1[\s\S]*Answer of a@work\.3/);
  });

  it('starts over where the code changed after it was cut short', async () => {
    const crew = new Crew([loop('work')], { scripts: { 'b@work': turns('exit 1', APPROVE) } });
    await crew.run(1, ROUND);
    crew.write({ 'app.txt': 'two\n' });
    await crew.run(0, ROUND);
  });

  it('fails without approval, and offers one more round or accepting', async () => {
    const crew = new Crew([loop('work'), step('next', ['work'])], { scripts: { 'b@work': OBJECT } });
    assert.match(await crew.run(1, [...ROUND, ...ROUND]), /--one-more-round work, or: --accept work/);
    assert.match(await crew.run(1, [], '--accept', 'next'), /no review that ended without approval/);
    await crew.run(1, ROUND, '--one-more-round', 'work', '--note', 'Try a lock');
    assert.match(crew.prompt('a@work', 3), /Try a lock[\s\S]*Fault 2/);
    assert.match(await crew.run(0, ['a@next'], '--accept', 'work'), /work: not approved/);
    assert.match(crew.prompt('a@next', 1), /Answer of a@work\.3/);
    assert.match(await crew.run(0, []), /Identical.*1 not approved/);
    crew.script({ 'b@work': APPROVE });
    await crew.run(0, [...ROUND, 'a@next'], '--one-more-round', 'work');
    assert.equal((await crew.latestRun()).stages[0].not_approved, false);
  });

  it('does not accept work that nobody has seen', async () => {
    const crew = new Crew([loop('work')], { scripts: { 'b@work': OBJECT }, prompts: { work: 'First wording' } });
    await crew.run(1, [...ROUND, ...ROUND]);
    crew.edit('.crewplane/workflows/main.task.md', 'First wording', 'Second wording');
    assert.match(await crew.run(1, [], '--accept', 'work'), /cannot go on/);
  });

  it('counts a failed reviewer as no approval under continue_on_failure', async () => {
    const crew = new Crew([loop('work', { continue_on_failure: true })], { scripts: { 'b@work': 'exit 1' } });
    assert.match(await crew.run(0, [...ROUND, ...ROUND]), /work: not approved/);
    const state = JSON.parse(crew.read(crew.record('work/review-state/b-reviewer-0-round-1.state.json')));
    assert.equal(state.evaluation_kind, 'reviewer_failure');
  });

  it("says so when a reviewer changes the project's files or leaves one in the stage's folder", async () => {
    const crew = new Crew([loop('work')], {
      scripts: { 'b@work': `echo edited > app.txt; touch ${STAGE_FOLDER}/notes.txt; ${APPROVE}` },
    });
    const said = await crew.run(0, ROUND);
    assert.match(said, /files changed while b reviewed: app\.txt/);
    assert.match(said, /own files changed.*work\/notes\.txt/);
    assert.equal(statusOf(crew).artifact_drift_warning_count, 1);
  });

  const forgeries = {
    'a_executor_0_round1.md': `${STAGE_FOLDER}/a_executor_0_round1.md`,
    'run.json': `${STAGE_FOLDER}/../manifests/run.json`,
    'first-result.md': '$(ls .crewplane/execution-results/*/first-result.md)',
  };
  for (const [name, file] of Object.entries(forgeries)) {
    it(`fails when a reviewer rewrites ${name}`, async () => {
      const crew = new Crew([step('first'), loop('work', { needs: ['first'] })], {
        scripts: { 'b@work': `echo " " >> ${file}; ${APPROVE}` },
      });
      assert.match(await crew.run(1, ['a@first', ...ROUND]), new RegExp(`failed.*${name}`));
    });
  }

  it('measures the previous candidate against the token budget', async () => {
    const crew = new Crew([loop('work', { token_budget: { warn_threshold_chars: 5, fail_threshold_chars: 10 } })], {
      scripts: { 'b@work': OBJECT },
    });
    assert.match(await crew.run(1, ROUND), /Prompt budget exceeded: The previous candidate/);
  });
});
