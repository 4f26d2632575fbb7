import assert from 'node:assert/strict';
import { CONFIG, checkProblems, FLOW, flow, node, sections, stagesOf } from '../../support/marked';
import { config } from '../../support/project';

const REVIEWER = '{provider: mock, role: reviewer}';
const KINDS = {
  input: `mode: input, source: "{{file:${FLOW}}}"`,
  parallel: 'mode: parallel, providers: [mock, mock]',
  single: 'mode: sequential, providers: [mock]',
  loop: `mode: sequential, providers: [mock, ${REVIEWER}]`,
  gate: 'mode: gate',
  command: 'mode: command, run: make',
};
const one = (kind, more) => flow(`- {id: a, ${KINDS[kind]}, ${more}}`, kind === 'input' ? '' : sections('a'));
const agents = (mode, providers) => flow(`- {id: a, mode: ${mode}, ${providers}}`, sections('a'));

describe('a template where none is expanded', () => {
  it('is a problem in a model, a condition and a config entry', () => {
    const code = 'template-not-expanded';
    checkProblems(agents('sequential', 'providers: [{provider: mock, model: «"{{env:M}}"»}]'), code);
    checkProblems(agents('sequential', 'providers: [{provider: mock, model: «"gpt-{{ size }}"»}]'), code);
    const asking = (text: string) =>
      flow(
        `- {id: a, mode: gate}\n- {id: b, mode: gate, needs: a, when: {output_of: a, contains: ${text}}}`,
        sections('a', 'b'),
      );
    checkProblems(asking('«"{{env:WORD}}"»'), code);
    checkProblems(asking('"{{ name }}"'));
    const entry =
      'version: "1.0"\nagents:\n  bot: {cli_cmd: [sh], default_model: «"{{env:M}}"», «extra_args»: ["{{env:A}}"]}';
    checkProblems({ [FLOW]: agents('sequential', 'providers: [mock]'), [CONFIG]: entry }, code, code);
  });
});

describe('the keys of each kind of stage', () => {
  for (const [entry, ...allowed] of [
    ['findings: true', 'parallel', 'single', 'loop'],
    ['depth: 1', 'single', 'loop'],
    ['audit_rounds: 2', 'loop'],
    ['review_starts_with: executor', 'loop'],
    ['failure_threshold: 0', 'parallel'],
    ['continue_on_failure: true', 'parallel', 'single', 'loop'],
    ['token_budget: {warn_threshold_chars: 5}', 'parallel', 'single', 'loop'],
    ['worktree: none', 'parallel', 'single', 'loop', 'command'],
    ['plan: true', 'parallel', 'single', 'loop'],
    ['timeout_seconds: 0.5', 'parallel', 'single', 'loop', 'command'],
    ['max_items: 1'],
  ]) {
    it(`allows '${entry}' in ${allowed.join(', ') || 'none of them'}`, () => {
      for (const kind of Object.keys(KINDS)) {
        if (allowed.includes(kind)) checkProblems(one(kind, entry));
        else checkProblems(one(kind, entry.replace(/\w+/, '«$&»')), 'misplaced-key');
      }
    });
  }

  it('lets empty values pass, but for two keys', () => {
    checkProblems(one('input', 'needs: [], providers: [], findings: false, depth: null, token_budget: null'));
    checkProblems(one('input', '«worktree»: null'), 'misplaced-key');
    checkProblems(one('single', 'review_starts_with: «null»'), 'invalid-value');
  });

  it('keeps numbers in range', () => {
    checkProblems(one('loop', 'depth: «0», audit_rounds: «6»'), 'invalid-value', 'invalid-value:max_audit_rounds');
    checkProblems(one('parallel', 'failure_threshold: «2»'), 'invalid-value');
    checkProblems(one('parallel', 'failure_threshold: «-1»'), 'invalid-value');
  });

  it('wants one file token as a source', () => {
    checkProblems(flow('- {id: a, mode: «input»}'), 'missing-key');
    for (const source of ['notes.md', '"{{file:a}} x"', '"{{env:A}}"', '"{{file:{{param:p}}}}"'])
      checkProblems(flow(`- {id: a, mode: input, source: «${source}»}`), 'input-source');
  });

  it('orders executors and reviewers', () => {
    checkProblems(agents('parallel', '«providers»: []'), 'providers');
    checkProblems(agents('parallel', `«providers»: [mock, ${REVIEWER}]`), 'providers');
    for (const list of [REVIEWER, 'mock, mock', `${REVIEWER}, mock`, `mock, ${REVIEWER}, mock, ${REVIEWER}`])
      checkProblems(agents('sequential', `«providers»: [${list}]`), 'providers');
    const { a } = stagesOf(agents('sequential', `providers: [mock, " mock ", ${REVIEWER}]`));
    assert.deepEqual(
      a.tasks.map(({ id }) => id),
      ['mock_executor_0', 'mock_executor_1', 'mock_reviewer_0'],
    );
  });

  it('warns when the reviewers start with nothing to read', () => {
    checkProblems(one('loop', 'review_starts_with: «reviewer»'), 'nothing-to-review');
  });

  it('merges token budgets with the config key by key', () => {
    checkProblems(one('single', '«token_budget»: {fail_threshold_chars: 1000}'), 'token-budget');
    const { a } = stagesOf({
      [FLOW]: one('single', 'token_budget: {warn_threshold_chars: null}'),
      [CONFIG]: config({}, { token_budget: { warn_threshold_chars: 5, fail_threshold_chars: 9 } }),
    });
    assert.deepEqual([a.warnChars, a.failChars], [null, 9]);
  });
});

describe('the graph', () => {
  it('wants valid, free ids', () => {
    for (const id of ['Build', '"a b"', 'logs', 'preflight', '..'])
      checkProblems(flow(node(`«${id}»`), sections(id.replaceAll('"', ''))), 'invalid-id');
    checkProblems(flow(`${node('a')}\n${node('«a»')}`, sections('a')), 'duplicate-id:Node ID collision');
  });

  it('only warns about an id that is too long for a file name', () => {
    checkProblems(flow(node(`«${'x'.repeat(200)}»`), sections('x'.repeat(200))), 'long-id');
  });

  it('puts stages after their needs, and takes a repeated need', () => {
    const stages = stagesOf(flow(`${node('b', 'needs: [a, a]')}\n${node('a')}`, sections('a', 'b')));
    assert.deepEqual([Object.keys(stages), stages.b.needs], [['a', 'b'], ['a']]);
  });

  it('reports a cycle once, with each of its edges', () => {
    checkProblems(flow(node('a', 'needs: [«a»]'), sections('a')), 'cycle');
    const nodes = [node('a', 'needs: [«b»]'), node('b', 'needs: [a]'), node('c', 'needs: [b]')].join('\n');
    const { problems } = checkProblems(flow(nodes, `${sections('a', 'b', 'c')}{{a.output}}`), 'cycle:a → b → a');
    assert.equal(problems[0].related.length, 2);
  });
});

describe('gates, commands and conditions', () => {
  const after = (entry) =>
    flow(`${node('a')}\n${node('side')}\n- {id: z, needs: [a], ${entry}}`, sections('a', 'side', 'z'));

  it('send work back only to an earlier stage that can redo it', () => {
    assert.deepEqual(stagesOf(after('mode: gate, send_back: {to: a}')).z.sendBack, { to: 'a', max: 3 });
    checkProblems(after('mode: gate, send_back: {to: «side»}'), 'not-upstream');
    checkProblems(after('mode: gate, send_back: {to: «z»}'), 'not-upstream');
    checkProblems(
      flow('- {id: g, mode: gate}\n- {id: z, mode: gate, needs: [g], send_back: {to: «g»}}', sections('g', 'z')),
      'send-back',
    );
  });

  it('test one text of an earlier output', () => {
    const { z } = stagesOf(after('mode: gate, when: {output_of: a, not_contains: 404}'));
    assert.deepEqual(z.when, { stage: 'a', text: '404', expected: false });
    checkProblems(after('mode: gate, «when»: {output_of: a}'), 'invalid-value');
    checkProblems(after('mode: gate, when: {output_of: «side», contains: x}'), 'not-upstream');
  });

  it('expand templates in env, and warn of them in run', () => {
    const { z } = stagesOf(after('mode: command, run: "docker ps --format {{.Names}}", env: {P: "{{a.output}}"}'));
    assert.deepEqual(z.env.P, [{ kind: 'artifact', stage: 'a', name: 'output' }]);
    checkProblems(after('mode: command, run: «"echo {{a.output}}"»'), 'template-in-command');
  });

  it('refuse a command that could not start', () => {
    checkProblems(after('mode: «command»'), 'missing-key');
    checkProblems(after('mode: command, «run»: ["", x]'), 'invalid-value');
    checkProblems(after('mode: command, run: x, env: {«A=B»: c}'), 'invalid-value');
  });
});

describe('several problems', () => {
  it('are reported at once, also within one stage', () => {
    checkProblems(
      flow(
        '- {id: a, mode: parallel, providers: [«nobody»], findings: «maybe», «depth»: 2, needs: [«gone»]}',
        '## a\n«{{x}}»',
        'budget: {usd: «-1»}',
      ),
      'unknown-provider',
      'invalid-value',
      'misplaced-key',
      'unknown-stage',
      'template',
      'invalid-value',
    );
  });

  const later = `\n${node('c', 'needs: [b]')}`;
  const body = '## build\nGo.\n## b\n{{build.output}}\n## c\n{{build.output}}';
  for (const [slip, entry, code] of [
    ['a misspelt need', node('b', 'needs: [«biuld»]'), 'unknown-stage'],
    ["a misspelt 'needs'", node('b', '«nedes»: [build]'), 'unknown-key'],
    ["a misspelt 'mode'", '- {id: b, «mod»: sequential, providers: [mock], depth: 2, needs: [build]}', 'unknown-key'],
    ["a misspelt 'providers'", '- {id: b, mode: parallel, «provider»: [mock], needs: [build]}', 'unknown-key'],
    ['a misspelt mode', '- {id: b, mode: «gaet», needs: [build]}', 'invalid-value'],
    [
      'a misspelt role',
      '- {id: b, mode: sequential, needs: [build], audit_rounds: 2, providers: [mock, {provider: mock, role: «review»}]}',
      'invalid-value',
    ],
  ]) {
    it(`do not follow from ${slip}`, () => {
      checkProblems(flow(`${node('build')}\n${entry}${later}`, body), code);
    });
  }

  it("do not follow from a misspelt 'id'", () => {
    checkProblems(flow(`- {«idd»: b, mode: gate}${later}`, '## c\n{{b.output}}'), 'unknown-key');
  });
});
