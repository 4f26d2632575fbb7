import assert from 'node:assert/strict';
import { CONFIG, checkProblems, FLOW, flow, node, promptOf, sections, stagesOf } from '../../support/marked';
import { config } from '../../support/project';

const ENABLED = config({}, { workspace: { enabled: true, setup_profiles: { npm: { run: [['npm', 'ci']] } } } });
const W = 'w: {kind: worktree}';
const TWO = `${W}, v: {kind: worktree}`;

function declaring(worktrees, nodes = [node('a')], front = '') {
  const body = sections(...['a', 'b'].slice(0, nodes.length));
  return { [FLOW]: flow(nodes.join('\n'), body, `worktrees: {${worktrees}}\n${front}`), [CONFIG]: ENABLED };
}

describe('worktrees', () => {
  it('apply by themselves where there is one, also to imports that declare none', () => {
    const stages = stagesOf({
      ...declaring(
        'w: {kind: worktree, setup_profile: npm}',
        [node('a', 'needs: [c.s]'), node('b', 'worktree: none')],
        'imports: [{path: c.md, as: c}, {path: d.md, as: d}]',
      ),
      'c.md': flow(node('s'), '## s\n{{file:not-on-disk.txt}}'),
      'd.md': flow(node('s'), sections('s'), 'worktrees: {w: {kind: snapshot}}'),
    });
    assert.deepEqual(
      ['a', 'b', 'c.s', 'd.s'].map((id) => stages[id].worktree?.name),
      ['w', undefined, 'w', 'd.w'],
    );
    assert.deepEqual([stages.a.worktree.setup, promptOf(stages['c.s'])], [[['npm', 'ci']], '<not-on-disk.txt>']);
  });

  it('must be enabled, and rule out repeats', () => {
    checkProblems(declaring('«w»: {kind: snapshot}')[FLOW], 'worktree:enabled');
    checkProblems(declaring(W, undefined, '«repeat_force_run_count»: 2'), 'repeat');
  });

  const branch = (name) => `{kind: worktree, create_branch: true, branch_name: ${name}}`;
  for (const [expected, worktrees, nodes] of [
    ['worktree:name', '«none»: {kind: snapshot}'],
    ['invalid-value', 'w: {kind: «wroktree»}', [node('a', 'worktree: w')]],
    ['invalid-value:without quotes', 'w: {kind: worktree, create_branch: «"true"»}'],
    ['worktree:only', 'w: {kind: snapshot, setup_profile: «npm»}'],
    ['worktree:Unknown setup profile', 'w: {kind: worktree, setup_profile: «nmp»}'],
    ['worktree:create_branch', 'w: {kind: worktree, branch_name: «x»}'],
    ['worktree:Unknown worktree', W, [node('a', 'worktree: «x»')]],
    ['worktree:Several worktrees', TWO, [node('«a»')]],
    ['worktree:one executor', W, ['- {id: a, mode: parallel, «providers»: [mock, mock]}']],
    ['worktree:share', W, [node('a'), node('«b»')]],
    ['worktree:never merged', TWO, [node('a', 'worktree: w'), node('b', 'worktree: v, «needs»: [a]')]],
    ['worktree:No stage uses', 'w: {kind: worktree, create_branch: «true»}', [node('a', 'worktree: none')]],
    [
      'worktree:the branch',
      `w: ${branch('x')}, v: ${branch('«x»')}`,
      [node('a', 'worktree: w'), node('b', 'worktree: v')],
    ],
    ['redundant-worktree', W, [node('a', 'worktree: «w»')]],
  ]) {
    it(`report ${expected}`, () => checkProblems(declaring(worktrees, nodes), expected));
  }

  it('want a valid branch name', () => {
    for (const name of ['HEAD', '"@"', 'refs/x', '-x', '" x"', 'a..b', 'a/.b', 'a.lock', 'a/', '"a@{"', '""'])
      checkProblems(declaring(`w: ${branch(`«${name}»`)}`), 'worktree:not a valid Git branch');
    checkProblems(declaring(`w: ${branch('feature/é-1.2')}`));
  });
});
