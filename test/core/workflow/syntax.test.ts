import assert from 'node:assert/strict';
import { checkProblems, FLOW, flow, Marked, node, promptOf, sections, stagesOf } from '../../support/marked';

const A = sections('a');
const LOOP = '- {id: a, mode: sequential, providers: [mock, {provider: mock, role: reviewer}]}';
const open = (role) => `<!-- crewplane:${role} -->`;
const close = (role) => `<!-- /crewplane:${role} -->`;

describe('front matter', () => {
  it('must open and close', () => {
    checkProblems('«#» Notes', 'front-matter');
    checkProblems('«---»\nname: x\n...\n', 'front-matter:never closed');
    checkProblems('«-»--js\n{}\n---\n', 'front-matter');
  });

  it('must be a mapping, with a name and nodes', () => {
    checkProblems('---\n«text»\n---\n', 'invalid-value:The front matter must be a mapping');
    checkProblems(`---\n«nodes»:\n  ${node('a')}\n---\n${A}`, "missing-key:'name' is missing");
    checkProblems('---\nname: ""\n«nodes»: []\n---\n', 'no-stages');
  });

  it('ends at an indented line of dashes too', () => {
    assert.equal(checkProblems(`---\nnodes: [{id: a, mode: gate}]\nname: |\n  x\n  ---\n${A}`).graph.name, 'x\n');
  });

  for (const [line, advice] of [
    ['description: Note: this', 'in quotes'],
    ['description: !important thing', 'in quotes'],
    ['description: "C:\\code"', 'single quotes'],
    ['description: [a, b', 'Invalid YAML'],
    ['budget:\n\tusd: 1', 'spaces'],
    ['description:\u00A0pasted', 'no-break space'],
    ['description: *stars*', 'Quote a value'],
    ['budget: {<<: {usd: 1}}', 'Merge keys'],
  ]) {
    it(`reports ${JSON.stringify(line)} once, and nothing else`, () => {
      const { problems, graph } = new Marked(flow(node('a'), A, line)).load();
      assert.equal(graph, undefined);
      assert.equal(problems.length, 1, JSON.stringify(problems));
      assert.ok(problems[0].message.includes(advice), problems[0].message);
    });
  }

  it('refuses duplicate keys at any depth', () => {
    checkProblems(flow(node('a', '«mode»: parallel'), A, '«name»: Again'), 'duplicate-key', 'duplicate-key');
  });

  it('refuses unknown keys at every level, also those of objects', () => {
    checkProblems(flow(node('a'), A, '«memory»: true'), 'unknown-key');
    checkProblems(flow(node('a', '«workspace»: w'), A), "unknown-key:'worktree'");
    checkProblems(flow(node('a', '«constructor»: 1, «__proto__»: {}'), A), 'unknown-key', 'unknown-key');
    checkProblems(flow('- {id: a, mode: parallel, providers: [{provider: mock, «modle»: x}]}', A), 'unknown-key');
  });

  it('refuses wrong versions, types and cases', () => {
    checkProblems(flow(node('a'), A, 'schema_version: «"2.0"»'), 'invalid-value');
    checkProblems(flow('- {id: a, mode: «Parallel», providers: [mock]}', A), "invalid-value:Did you mean 'parallel'");
    checkProblems(flow(node('a', 'depth: «1.5», findings: «maybe»'), A), 'invalid-value', 'invalid-value');
    checkProblems(flow(node('a', 'needs: «null»'), A), 'invalid-value');
    checkProblems(flow('- {id: a, mode: parallel, providers: [«" "»]}', A), 'invalid-value:blank');
    checkProblems(
      flow('- {id: a, mode: parallel, providers: [{provider: mock, reasoning: «a b»}]}', A),
      'invalid-value',
    );
  });

  it('takes strict values only unquoted', () => {
    checkProblems(flow(node('a'), A, 'repeat_force_run_count: «"2"»'), 'invalid-value');
    checkProblems(flow(node('a'), A, 'repeat_force_run_count: «null»'), 'invalid-value');
    assert.equal(checkProblems(flow(node('a'), A, 'repeat_force_run_count: 2')).graph.repeat, 2);
  });

  it('reads YAML 1.1 words, quoted numbers, anchors and tight comments', () => {
    const { a, b } = stagesOf(
      flow(
        '- {id: a, mode: sequential, providers: &team [mock], findings: yes, depth: "2"}# first\n- {id: b, mode: parallel, providers: *team, findings: "false"}',
        sections('a', 'b'),
      ),
    );
    assert.deepEqual([a.findings, a.depth, b.findings, b.tasks[0].agent], [true, 2, false, 'mock']);
  });
});

describe('files as people save and type them', () => {
  const clean = flow(
    `- id: src\n  mode: input\n  source: "{{file:café/naïve.txt}}"\n- id: "1"\n  mode: sequential\n  needs: [src]\n  providers: [mock, {provider: mock, role: reviewer}]`,
    `\n## 1\nUse {{src.output}}\n${open('reviewer')}\nCheck.\n${close('reviewer')}\n`,
    'schema_version: "1.0"',
  );
  const read = (text) =>
    JSON.stringify(stagesOf({ 'mes flux é/a.task.md': text, 'café/naïve.txt': '\uFEFFé' })).replace(/ |\\[rnt]/g, '');
  const variants = {
    'a BOM': `\uFEFF${clean}`,
    CRLF: clean.replaceAll('\n', '\r\n'),
    CR: clean.replaceAll('\n', '\r'),
    'trailing spaces': clean.replaceAll('\n', ' \t\n'),
    'leading blank lines': `\n \n${clean}`,
    'no last line break': clean.trimEnd(),
    'unquoted numbers and templates': clean.replaceAll('"', ''),
    'brackets continued at the margin': clean.replace(
      '[mock, {provider: mock, ',
      '[\n    mock, # first\n{provider: mock,\n  ',
    ),
    'quotes continued at the margin': clean.replace('café/', 'café/\\\n'),
    'one name for a list': clean.replace('[src]', 'src'),
  };
  for (const [name, text] of Object.entries(variants)) it(`reads ${name}`, () => assert.equal(read(text), read(clean)));

  it('keeps the spelling of an unquoted number', () => {
    const { a } = stagesOf(flow('- {id: a, mode: parallel, providers: [{provider: mock, model: 4.10}]}', A));
    assert.equal(a.tasks[0].model, '4.10');
  });

  it('names the cause for UTF-16', () => {
    const { problems } = new Marked({ [FLOW]: Buffer.from(`\uFEFF${clean}`, 'utf16le') }).load();
    assert.match(problems[0].message, /Save it as UTF-8/);
  });
});

describe('sections', () => {
  const prompts = (body) =>
    Object.values(stagesOf(flow(`${node('a')}\n${node('b')}`, body))).map((stage) => promptOf(stage));

  it('keep their text exactly, in any order', () => {
    assert.deepEqual(prompts('Ignored {{x}}\n## b\r\n B\u2028\f <!-- c -->\r\n\n   ## a ##\nA'), [
      'A',
      ' B\u2028\f <!-- c -->\r\n\n',
    ]);
    assert.deepEqual(prompts('a\n---\nA\n\n## b\nB'), ['A\n\n', 'B']);
  });

  for (const text of [
    '## Notes',
    '# b',
    '### b',
    '## `b`',
    '## B',
    '##b',
    '```\n## b\n```',
    '    ## b',
    '> ## b',
    '- ## b',
    '<div>\n## b\n</div>',
  ]) {
    it(`do not start at ${JSON.stringify(text)}`, () =>
      assert.deepEqual(prompts(`## a\n\n${text}\n\n## b\nB`), [`\n${text}\n\n`, 'B']));
  }

  it('are needed exactly once, and not by inputs', () => {
    checkProblems(flow(node('«a»')), 'missing-section:Missing node section');
    checkProblems(flow(node('a'), sections('a', '«a»')), 'duplicate-section:Duplicate node section');
    checkProblems(flow(`- {id: a, mode: input, source: "{{file:${FLOW}}}"}`, '## «a»\n'), 'input-section');
  });

  it('blame a misspelt heading once, not the prompt above it', () => {
    const nodes = `${node('plan')}\n${node('«build»', 'needs: [plan]')}`;
    checkProblems(flow(nodes, '## plan\nGo.\n## biuld\n{{plan.output}}'), "missing-section:'## biuld'");
  });

  it('point at the fence that hides a heading', () => {
    checkProblems(flow(`${node('a')}\n${node('«b»')}`, '## a\n```\ncode\n## b\nB'), 'missing-section:block of line 8');
  });
});

describe('role markers', () => {
  it("give each role the shared text and its own, in the file's order", () => {
    const body = `## a\n1\n${open('reviewer')}\n2\n${close('reviewer')}\n3\n<!--crewplane:executor-->\n4\n${close('executor')}\n${open('reviewer')}\n5\n${close('reviewer')}`;
    const { a } = stagesOf(flow(LOOP, body));
    assert.deepEqual([promptOf(a), promptOf(a, 'reviewer')], ['1\n3\n4\n', '1\n2\n3\n5\n']);
  });

  it('are text in a fence, quote or list, and after text', () => {
    const text = `See ${open('reviewer')}\n\n> ${open('reviewer')}\n\n- ${open('reviewer')}\n\n~~~\n${open('x')}\n~~~\n`;
    assert.equal(promptOf(stagesOf(flow(node('a'), `## a\n${text}`)).a), text);
  });

  const [R, E] = ['reviewer', 'executor'];
  for (const [fault, lines] of Object.entries({
    'an unknown role': [`«${open('shared')}»`, 'x'],
    'a misspelt role': [`«${open('reveiwer')}»`, 'x', close(R)],
    'a wrong case': [open(R), 'x', '«<!-- /Crewplane:reviewer -->»'],
    'text after a marker': [`«${open(R)} x»`, close(R)],
    nesting: [open(R), 'x', `«${open(E)}»`, 'y', close(E), close(R)],
    'an unclosed block': [`«${open(R)}»`, 'x'],
    'a close without an open': [`«${close(R)}»`],
    'a close of the other role': [open(R), 'x', `«${close(E)}»`],
    'an empty block': [open(R), ' ', `«${close(R)}»`],
  })) {
    it(`report ${fault} once`, () => checkProblems(flow(LOOP, `## a\nGo.\n${lines.join('\n')}\n`), 'role-marker'));
  }

  it('need a reviewer for a reviewer block, and text for each role', () => {
    checkProblems(flow(node('a'), `## «a»\nGo.\n${open(R)}\nx\n${close(R)}`), 'role-marker');
    checkProblems(flow(LOOP, `## «a»\n${open(E)}\nx\n${close(E)}`), 'blank-prompt:reviewer prompt');
    checkProblems(flow(LOOP, '## «a»\n \n'), 'blank-prompt:executor prompt');
  });
});

describe('the plain YAML form', () => {
  const plain = (more, front = '') => ({
    'flow.yaml': `name: x\n${front}nodes:\n  - {id: a, mode: sequential, providers: [{provider: mock}], prompt_segments: [{role: shared, content: Go}]}\n  - ${more}`,
  });
  const b = (rest) => `{id: b, mode: parallel, providers: [{provider: mock}], ${rest}}`;

  it('carries prompts in its stages', () => {
    const segments = '[{role: shared, content: "Use {{a.output}}"}, {role: executor, content: " now"}]';
    assert.equal(promptOf(stagesOf(plain(b(`needs: [a], prompt_segments: ${segments}`))).b), 'Use <a.output> now');
  });

  it('has the same rules, and no imports', () => {
    checkProblems(plain(b('prompt_segments: [{role: shared, content: "«{{a.output}}»"}]')), 'not-upstream');
    checkProblems(plain(b('depth: null').replace('b', '«b»')), 'blank-prompt');
    checkProblems(
      { ...plain('{id: g, mode: gate}', '«imports»: [{path: c.md, as: c}]\n'), 'c.md': flow(node('a'), A) },
      'import',
    );
    checkProblems(flow(node('a', '«prompt_segments»: []'), A), 'unknown-key');
  });
});
