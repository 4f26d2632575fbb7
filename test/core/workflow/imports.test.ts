import assert from 'node:assert/strict';
import { CONFIG, checkProblems, FLOW, flow, node, promptOf, sections, stagesOf } from '../../support/marked';
import { config } from '../../support/project';

const INPUT = '- {id: src, mode: input, source: "{{file:in.txt}}"}';
const CHILD = flow(
  `${INPUT}\n${node('one', 'needs: [src]')}\n${node('two', 'needs: [one]')}`,
  '## one\n{{src.output}}\n## two\n{{one.output}}',
  'inputs: {report: src}',
);
const simple = (prompt, front = '') => flow(node('s'), `## s\n${prompt}`, front);

/** A workflow with the stage `a` and these imports. */
function importing(entries, files = {}) {
  return { [FLOW]: flow(node('a'), sections('a'), `imports: [${entries}]`), 'c.md': CHILD, 'in.txt': 'in', ...files };
}

describe('imports', () => {
  it('prefix ids, needs and references, at any depth and under several aliases', () => {
    const stages = stagesOf(
      importing('{path: lib/mid.md, as: m}, {path: c.md, as: c}', {
        'lib/mid.md': flow(node('s', 'needs: [c.two]'), '## s\n{{c.one.output}}', 'imports: [{path: ../c.md, as: c}]'),
      }),
    );
    assert.deepEqual(Object.keys(stages), ['m.c.src', 'c.src', 'a', 'm.c.one', 'c.one', 'm.c.two', 'c.two', 'm.s']);
    assert.deepEqual([promptOf(stages['m.s']), stages['m.c.src'].text], ['<m.c.one.output>', 'in']);
  });

  it('may supply all stages, and may use ids that are reserved only without a prefix', () => {
    const files = {
      [FLOW]: flow('[]', '', 'imports: [{path: c.md, as: c}]'),
      'c.md': flow(node('logs'), sections('logs')),
    };
    assert.deepEqual(Object.keys(stagesOf(files)), ['c.logs']);
  });

  it('remove a bound input, and never read its file', () => {
    const stages = stagesOf(importing('{path: c.md, as: c, inputs: {report: a}}', { 'in.txt': '\0' }));
    assert.deepEqual([stages['c.src'], stages['c.one'].needs], [undefined, ['a']]);
    assert.equal(promptOf(stages['c.one']), '<a.output>\n');
  });

  it('hand a binding on through a middle file and through any number of siblings', () => {
    const mid = flow(INPUT, '', 'inputs: {text: src}\nimports: [{path: c.md, as: c, inputs: {report: src}}]');
    assert.deepEqual(stagesOf(importing('{path: m.md, as: m, inputs: {text: a}}', { 'm.md': mid }))['m.c.one'].needs, [
      'a',
    ]);
    const chain = Array.from(
      { length: 40 },
      (_, n) => `{path: c.md, as: c${n}, inputs: {report: ${n ? `c${n - 1}.src` : 'a'}}}`,
    );
    assert.deepEqual(stagesOf(importing(chain))['c39.one'].needs, ['a']);
  });

  it("give their needs to the child's entries only, also from a later sibling", () => {
    const stages = stagesOf(importing('{path: c.md, as: c, needs: [a, d.two]}, {path: c.md, as: d}'));
    assert.deepEqual(
      ['c.src', 'c.one', 'c.two'].map((id) => stages[id].needs),
      [[], ['c.src', 'a', 'd.two'], ['c.one']],
    );
  });

  for (const [entries, expected, files] of [
    ['{path: «gone/x.md», as: c}', 'unreadable:File not found'],
    ['{path: «dir.md», as: c}', 'unreadable:Not a file', { 'dir.md/x': '' }],
    ['{path: «in.txt», as: c}', 'import:Markdown'],
    ['{path: «../c.md», as: c}', 'import:outside the project'],
    ['{path: «"a\\0.md"», as: c}', 'import:Cannot read'],
    ['{path: c.md, as: c}, {path: c.md, as: «c»}', 'import:already'],
    ['{path: c.md, as: «C»}', 'invalid-value'],
    ['{path: c.md, as: c, needs: «null»}', 'invalid-value'],
    ['{path: c.md, as: c, needs: [«c»]}', 'unknown-stage'],
    ['{path: c.md, as: c, with: {«p»: x}}', 'unused-parameter'],
    ['{path: c.md, as: c, inputs: {«reprot»: a}}', 'unknown-input'],
    ['{path: c.md, as: c, inputs: {report: «nope»}}', 'unknown-stage'],
    ['{path: c.md, as: c, inputs: {report: «c.src»}}', 'cycle'],
    ['{path: c.md, as: c, inputs: {report: «d.src»}}, {path: c.md, as: d, inputs: {report: c.src}}', 'cycle'],
    ['{path: i.md, as: c, «needs»: [a]}', 'import:no stage', { 'i.md': flow(INPUT) }],
    [
      '{path: i.md, as: c, inputs: {x: a, «y»: a}}',
      'input-binding',
      { 'i.md': flow(INPUT, '', 'inputs: {x: src, y: src}') },
    ],
    ['{path: i.md, as: c}', 'import:import cycle', { 'i.md': simple('x', `imports: [{path: «${FLOW}», as: m}]`) }],
    ['{path: i.md, as: c}', 'invalid-value', { 'i.md': simple('x', 'schema_version: «"0.9"»') }],
    ['{path: i.md, as: c}', 'unknown-stage', { 'i.md': simple('{{«a».output}}') }],
    ['{path: i.md, as: c}', 'unknown-stage', { 'i.md': simple('x', 'inputs: {x: «s»}') }],
    [
      '{path: i.md, as: c}',
      'unknown-stage',
      { 'i.md': simple('x', 'inputs: {x: «c.one»}\nimports: [{path: c.md, as: c}]') },
    ],
    ['{path: i.md, as: c}, {path: i.md, as: d}', 'template', { 'i.md': simple('«{{x}}»') }],
    ['{path: i.md, as: c}', 'ignored-key', { 'i.md': simple('x', '«budget»: {usd: 1}') }],
  ]) {
    it(`report ${expected} for ${entries}`, () => checkProblems(importing(entries, files), expected));
  }

  it('report a collision with an imported id', () => {
    checkProblems(
      { ...importing(''), [FLOW]: flow(node('«c.one»'), sections('c.one'), 'imports: [{path: c.md, as: c}]') },
      'duplicate-id',
    );
  });

  it('excuse only the names of an import that is missing', () => {
    const nodes = node('a', 'needs: [c.step, «typo»]');
    checkProblems(
      flow(nodes, '## a\n{{c.x.output}}', 'imports: [{path: «c.md», as: c}]'),
      'unreadable',
      'unknown-stage',
    );
  });
});

describe('parameters', () => {
  const given = (values, prompt, files = {}) =>
    importing(`{path: p.md, as: p, needs: [a], with: ${values}}`, { 'p.md': simple(prompt), ...files });
  const rendered = (...args) => promptOf(stagesOf(given(...args))['p.s']);

  it('are replaced, and their own tokens use final ids', () => {
    assert.equal(rendered('{" k ": 3, v: "{{a.output}}!"}', '{{ param:k }} {{param:v}}'), '3 <a.output>!');
  });

  it('may be part of another token', () => {
    assert.equal(rendered('{n: in, e: txt}', 'See {{file:{{param:n}}.{{param:e}}}}, {{param:n}}.'), 'See in, in.');
    assert.equal(rendered('{n: a}', '{{{{param:n}}.output}} {{{param:n}}} {{ {{param:n}}'), '<a.output> {a} {{ a');
  });

  it('pass down, and an inner value wins', () => {
    const files = (outer, inner) =>
      importing(`{path: m.md, as: m, with: {${outer}}}`, {
        'm.md': flow('[]', '', `imports: [{path: p.md, as: p, with: {${inner}}}]`),
        'p.md': simple('{{param:x}} {{param:y}}'),
      });
    assert.equal(promptOf(stagesOf(files('x: 1', 'y: 2'))['m.p.s']), '1 2');
    checkProblems(files('x: 1, «y»: 1', 'y: 2'), 'unused-parameter');
  });

  it('may not hold parameters, be blank or be given twice', () => {
    checkProblems(given('{k: "«{{param:j}}»"}', '{{param:k}}'), 'template');
    checkProblems(given('{k: a, "": «b»}', '{{param:k}}'), 'invalid-value');
    checkProblems(given('{k: «a», "k ": b}', '{{param:k}}'), 'invalid-value:twice');
  });
});

describe('foreach', () => {
  const ITEM = flow(`${INPUT}\n${node('do', 'needs: [src]')}`, '## do\n{{src.output}}', 'inputs: {item: src}');
  const each = (
    more,
    { body = '', settings = { max_concurrent_nodes: 2 }, child = ITEM, mode = 'foreach', later = '' } = {},
  ) => ({
    [FLOW]: flow(
      `${node('list', 'findings: true')}\n- {id: each, mode: ${mode}, needs: [list], workflow: c.md, item_input: item, ${more}}${later}`,
      `## list\nList.\n${later && sections(/id: «?([\w.]+)/.exec(later)[1])}## ${body ? '«each»' : 'each'}\n<!-- a\nnote -->\n${body}`,
    ),
    'c.md': child,
    [CONFIG]: config({}, settings),
  });

  it('keeps the types of literal items, and does not read the item input', () => {
    const { each: group } = stagesOf(each('items: [{n: 1, on: yes, s: "1", t: "{{x}}", z: null}]'));
    assert.deepEqual(group.items, [{ n: 1, on: true, s: '1', t: '{{x}}', z: null }]);
    assert.deepEqual(
      group.template.map(({ id }) => id),
      ['each.i0.src', 'each.i0.do'],
    );
  });

  it('asks the producer for at most the smallest number of items', () => {
    const later =
      '\n- {id: more, mode: foreach, needs: [list], workflow: c.md, item_input: item, items: "{{list.findings}}", max_items: 3}';
    const files = each('items: "{{list.findings}}", max_items: 9', { later });
    files[FLOW] = files[FLOW].replace('## more\nDo it.', '## more');
    assert.match(promptOf(stagesOf(files).list), /JSON array of at most 3 /);
  });

  for (const [more, expected, options] of [
    ['items: [], «findings»: false', 'misplaced-key'],
    ['items: «"{{list.findings}}"»', 'foreach:max_items'],
    ['items: «"{{ list.findings }}"», max_items: 1', 'foreach'],
    ['items: «"{{list.output}}"», max_items: 1', 'foreach:JSON'],
    ['items: [], max_items: «"1"»', 'invalid-value'],
    ['items: [], max_items: «null»', 'invalid-value'],
    ['«items»: [{}, {}], max_items: 1', 'foreach:2 items'],
    ['«items»: [a]', 'foreach:objects'],
    ['«items»: [{n: .inf}]', 'foreach:finite'],
    ['«items»: [{n: 12345678901234567890}]', 'foreach:quotes'],
    ['items: []', 'foreach:comments', { body: 'Text' }],
    ['items: []', 'foreach:max_concurrent_nodes', { settings: {}, mode: '«foreach»' }],
    ['items: [{}, {}]', 'limit', { settings: { max_concurrent_nodes: 1, max_expanded_nodes: 3 }, mode: '«foreach»' }],
    ['items: []', 'template', { child: `${ITEM} «{{x}}»` }],
    ['items: []', 'invalid-id', { later: `\n${node('«each.x»')}` }],
    ['items: []', 'unknown-stage', { later: `\n${node('z', 'needs: [«each.i0.do»]')}` }],
  ]) {
    it(`reports ${expected} for ${more}`, () => checkProblems(each(more, options), expected));
  }

  it('refuses a binding of the item input, and a foreach inside another', () => {
    const bound = each('items: [], inputs: {item: list}');
    checkProblems({ ...bound, [FLOW]: bound[FLOW].replace('item_input: item', 'item_input: «item»') }, 'foreach');
    const inner = '- {id: e, mode: «foreach», workflow: c.md, item_input: item, items: []}';
    checkProblems(each('items: []', { child: flow(`${INPUT}\n${inner}`, '## e\n', 'inputs: {item: src}') }), 'foreach');
  });
});
