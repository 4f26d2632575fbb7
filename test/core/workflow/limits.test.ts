import assert from 'node:assert/strict';
import fc from 'fast-check';
import { complete } from '../../../src/core/language/completion';
import { hover } from '../../../src/core/language/hover';
import { definition, rename } from '../../../src/core/language/navigation';
import { fileLinks, outline } from '../../../src/core/language/outline';
import { previewPrompt } from '../../../src/core/language/prompt-preview';
import { CONFIG, FLOW, flow, Marked, node, sections } from '../../support/marked';
import { config } from '../../support/project';

const range = (length) => Array.from({ length }, (_, index) => index);
const MB = 1024 * 1024;

function assertRefused(files, cause: RegExp) {
  const { problems, graph } = new Marked(files).load();
  assert.equal(graph, undefined);
  assert.match(problems[0].message, cause);
}

describe('limits', () => {
  const commands = (count) =>
    flow(
      range(count)
        .map((n) => `- {id: s${n}, mode: command, run: x}`)
        .join('\n'),
    );

  it('allow 10,000 stages and refuse more, however they are written', () => {
    assert.equal(new Marked(commands(10_000)).load().graph.stages.length, 10_000);
    assertRefused(commands(10_001), /at most 10,000 stages/);
    assertRefused(flow(`[&s {id: a, mode: gate}${', *s'.repeat(2_000_000)}]`), /at most 10,000 stages/);
  });

  it('do not take a long prompt or description for stages', () => {
    const description = `description: |\n${'  mode: gate\n'.repeat(25_000)}`;
    assert.ok(new Marked(flow(node('a'), sections('a'), description)).load().graph);
  });

  it('refuse large files', () => {
    assertRefused(flow(node('a'), `## a\n${'x'.repeat(10 * MB)}`), /limit is 10 MB/);
    assertRefused({ [FLOW]: flow(node('a'), '## a\n{{file:big}}'), big: Buffer.alloc(17 * MB, 'x') }, /limit is 16 MB/);
  });

  const nested = (depth, aliases = ['c']) =>
    Object.fromEntries(
      range(depth + 1).map((n) => [
        `f${n}.md`,
        n < depth
          ? flow('[]', '', `imports: [${aliases.map((as) => `{path: f${n + 1}.md, as: ${as}}`)}]`)
          : commands(1),
      ]),
    );

  it('allow imports 32 deep, and stop imports that multiply', () => {
    assert.ok(new Marked(nested(32)).load().graph);
    assertRefused(nested(33), /at most 32 deep/);
    assertRefused(nested(30, ['a', 'b']), /at most 10,000 stages/);
  });

  it('refuse YAML that explodes', () => {
    const laughs = range(12).map((n) => `k${n}: &a${n} [${range(9).map(() => (n ? `*a${n - 1}` : 'x'))}]`);
    assertRefused(flow(node('a'), '', laughs.join('\n')), /aliases/);
    assertRefused(flow(node('a'), '', `k: &a ${'x'.repeat(MB)}\nl: [${range(99).map(() => '*a')}]`), /aliases/);
    assertRefused(flow(node('a'), '', 'k: &a [*a]'), /aliases/);
    assertRefused(flow(node('a'), '', `k: ${'['.repeat(MB)}`), /nests too deeply/);
  });

  it('get through quotes and text that alternate', () => {
    assert.ok(new Marked(flow(node('a'), `## a\n${'> # q\ntext\n'.repeat(50_000)}`)).load().graph);
  });

  it('list no more than 500 problems', () => {
    assert.equal(new Marked(flow(node('a'), `## a\n${'{{x}} '.repeat(2000)}`)).load().problems.length, 500);
  });
});

describe('any edit of a valid project', () => {
  const files = {
    [FLOW]: flow(
      [
        '- id: src\n  mode: input\n  source: "{{file:c.md}}"',
        '- id: a\n  mode: sequential\n  needs: &n [src]\n  findings: yes\n  providers: [x, {provider: mock, role: reviewer}]',
        '- {id: e, mode: foreach, needs: [a], workflow: c.md, item_input: i, items: [{k: 1}], with: {p: v}}',
        '- id: t\n  mode: command\n  needs:\n    - a\n  run: [x]\n  env: {A: "{{a.output}}"}\n  send_back: {to: a}',
      ].join('\n'),
      '## a\n`{{x}}` {{src.output}}\n<!-- crewplane:reviewer -->\nR\n<!-- /crewplane:reviewer -->\n## e\n',
      'inputs: {i: src}\nworktrees: {w: {kind: snapshot}}\nimports:\n  - {path: c.md, as: c, with: {p: v}, inputs: {i: a}}',
    ),
    'c.md': flow(
      `- {id: i, mode: input, source: "{{file:x}}"}\n${node('s', 'needs: [i]')}`,
      '## s\n{{param:p}}',
      'inputs: {i: i}',
    ),
    [CONFIG]: config(
      { x: 'true' },
      {
        max_concurrent_nodes: 1,
        workspace: { enabled: true },
        integrations: { invoker: { implementation: 'mock', options: { seed: 1 } } },
      },
    ),
  };
  const scraps = [
    ...'{}[]:,"\'#*&!|>?-`\n\r\t \0😀',
    '',
    '{{',
    '}}',
    '*n',
    'null',
    '---\n',
    '## a\n',
    '__proto__',
    '<!--',
    '- ',
    ': ',
  ];
  const edit = fc.record({ at: fc.nat(2000), cut: fc.nat(12), text: fc.constantFrom(...scraps) });

  it('gives a graph or an error, and every language feature an answer', () => {
    const marked = new Marked(files);
    assert.ok(marked.load().graph);
    const property = fc.property(
      fc.constantFrom(...Object.keys(files)),
      fc.array(edit, { minLength: 1, maxLength: 3 }),
      (name, edits) => {
        let [text, offset] = [files[name], 0];
        for (const { at, cut, text: scrap } of edits) {
          offset = at % (text.length + 1);
          text = text.slice(0, offset) + scrap + text.slice(offset + cut);
        }
        const file = `${marked.root}/${name}`;
        const query = { root: marked.root, file, buffers: new Map([[file, text]]) };
        const { graph, problems } = marked.load({ buffers: query.buffers });
        assert.equal(
          graph === undefined,
          problems.some(({ severity }) => severity === 'error'),
        );
        const ids = new Set(graph?.stages.map(({ id }) => id));
        for (const stage of graph?.stages ?? []) assert.ok(stage.needs.every((id) => ids.has(id)));
        for (const { location } of complete(query, offset)) assert.ok(location.start.line <= location.end.line);
        for (const feature of [hover, definition, outline, fileLinks]) feature(query, offset);
        rename(query, offset, 'new', []);
        previewPrompt(query, 'a');
      },
    );
    fc.assert(property, { seed: 6, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
  });
});
