import assert from 'node:assert/strict';
import * as path from 'node:path';
import { complete } from '../../../src/core/language/completion';
import { CONFIG, FLOW, flow, Marked, node, sections } from '../../support/marked';

function labels(files, kind?: string) {
  const marked = new Marked(files);
  const all = complete(marked.query, marked.offset);
  return all.filter((each) => !kind || each.kind === kind).map(({ label }) => label);
}

/** The file once `label` is accepted, indented as an editor does it and with default placeholders. */
function accept(files, label: string) {
  const marked = new Marked(files);
  const found = complete(marked.query, marked.offset).find((each) => each.label === label);
  assert.ok(found, `'${label}' is not offered`);
  const name = path.relative(marked.root, marked.file);
  const indent =
    found.kind === 'snippet' ? '' : /^ */.exec(marked.texts[name].split('\n')[found.location.start.line])[0];
  const text = found.snippet.replace(/\$\{\d:([^}]*)\}|\$\d/g, '$1').replaceAll('\n', `\n${indent}`);
  return marked.edited([{ location: found.location, text }])[name];
}

const CHILD = flow(
  `- {id: src, mode: input, source: "{{file:x}}"}\n${node('apply', 'needs: [src]')}`,
  '## apply\n{{param:area}} {{param:tone}}\n',
  'inputs: {report: src}',
);
const CHAIN = [node('a', 'findings: true'), node('b', 'needs: [a]'), node('c', 'needs: [b]'), node('side')].join('\n');

describe('completion', () => {
  describe('of keys', () => {
    it('offers the top-level keys that are not there yet', () => {
      const offered = labels(flow(node('a'), '', 'desc▮'));
      assert.ok(offered.includes('description') && offered.includes('imports') && !offered.includes('name'));
    });

    it("offers only the keys of the stage's mode, wherever the mode stands", () => {
      assert.deepEqual(labels(flow('- id: a\n  ▮\n  mode: gate')), ['needs', 'send_back', 'when']);
    });

    it('works in front matter that is not closed yet', () => {
      assert.ok(labels('---\nname: x\nnodes:\n  - id: a\n    mo▮').includes('mode'));
    });

    it('works in an unclosed flow mapping', () => {
      assert.deepEqual(labels(flow('- id: a\n  mode: parallel\n  providers: [{provider: mock, r▮')), [
        'role',
        'model',
        'reasoning',
      ]);
    });

    it('works while another line is broken', () => {
      assert.ok(labels(flow('- id: a\n  mode: gate\n  ne▮\n- id: b\n  needs: [a')).includes('needs'));
    });

    it('inserts the shape of the value, and no second colon', () => {
      assert.match(accept(flow('- id: a\n  ne▮'), 'needs'), /^ {4}needs: \[\]$/m);
      assert.match(accept(flow('- id: a\n  wh▮'), 'when'), /^ {4}when:\n {6}$/m);
      assert.match(accept(flow('- id: a\n  ne▮ds: [b]'), 'needs'), /^ {4}needs: \[b\]$/m);
    });

    it('works with CRLF', () => {
      assert.deepEqual(labels(flow('- id: a\n  send_back:\n    ▮').replaceAll('\n', '\r\n')), ['to', 'max']);
    });
  });

  describe('of values', () => {
    it('offers modes, keywords and booleans', () => {
      assert.equal(labels(flow('- id: a\n  mode: ▮')).length, 6);
      assert.deepEqual(labels(flow('- id: a\n  findings: t▮')), ['true', 'false']);
      assert.deepEqual(labels(flow('- id: a\n  providers: [{provider: x, role: ▮}]')), ['executor', 'reviewer']);
    });

    for (const line of ['providers: [▮]', 'providers: [mock, cl▮', 'providers:\n    - ▮', 'providers: ▮']) {
      it(`offers configured and built-in agents at ${JSON.stringify(line)}`, () => {
        const files = {
          [FLOW]: flow(`- id: a\n  mode: parallel\n  ${line}`),
          [CONFIG]: 'version: "1.0"\nagents: {writer: {cli_cmd: [x]}}',
        };
        assert.deepEqual(labels(files, 'agent').slice(0, 2), ['writer', 'claude']);
      });
    }

    it('offers no need that is there already or would make a cycle', () => {
      assert.deepEqual(labels(flow(CHAIN.replace('needs: [a]', 'needs: [a, ▮]'))), ['side']);
    });

    it('offers needs in a block list and in a list over several lines', () => {
      assert.deepEqual(labels(flow(`${node('a')}\n- id: b\n  mode: gate\n  needs:\n    - ▮`)), ['a']);
      assert.deepEqual(labels(flow(`${node('a')}\n- id: b\n  mode: gate\n  needs: [\n    ▮\n    ]`)), ['a']);
    });

    it('offers only earlier stages to go back to', () => {
      assert.deepEqual(labels(flow(`${CHAIN}\n- {id: g, mode: gate, needs: [b], send_back: {to: ▮}}`)), ['a', 'b']);
    });

    it('offers imported stages, and the parameters, inputs and paths of imports', () => {
      const at = (entry, nodes = node('a')) =>
        labels({
          [FLOW]: flow(nodes, '', `imports:\n  - as: fix\n    ${entry}`),
          'lib/fix.md': CHILD,
          'lib/x.txt': '',
        });
      assert.deepEqual(at('path: lib/fix.md', node('a', 'needs: [▮]')), ['fix.src', 'fix.apply']);
      assert.deepEqual(at('path: lib/fix.md\n    with: {area: x, ▮}'), ['tone']);
      assert.deepEqual(at('path: lib/fix.md\n    inputs:\n      ▮'), ['report']);
      assert.deepEqual(at('path: lib/fix.md\n    inputs: {report: ▮}'), ['a']);
      assert.deepEqual(at('path: ./lib/f▮'), ['fix.md']);
    });

    it('offers worktrees', () => {
      assert.deepEqual(labels(flow(node('a', 'worktree: ▮'), '', 'worktrees: {w: {kind: worktree}}')), ['w', 'none']);
    });
  });

  describe('of templates', () => {
    it('offers only the results of upstream stages, and findings only where they are kept', () => {
      const offered = labels(flow(CHAIN, '## c\nUse {{▮'), 'artifact').filter((label) => !label.includes('_'));
      assert.deepEqual(offered, ['a.output', 'a.findings', 'b.output']);
    });

    for (const typed of ['{{▮', '{{a.▮}}', '{{a.fi▮ndings}}', '{{ a▮ }}']) {
      it(`leaves one whole token from ${typed}`, () => {
        assert.match(accept(flow(CHAIN, `## b\nUse ${typed} now.`), 'a.output'), /Use \{\{a\.output\}\} now\.$/);
      });
    }

    it('offers project files, folder by folder', () => {
      const files = (token) => ({ [FLOW]: flow(node('a'), `## a\n${token}`), 'docs/é x.md': '' });
      assert.match(accept(files('{{file:▮}}'), 'docs/'), /\{\{file:docs\/\}\}$/);
      assert.match(accept(files('{{file:docs/▮}}'), 'é x.md'), /\{\{file:docs\/é x\.md\}\}$/);
      assert.deepEqual(labels(files('{{file:nowhere/▮')), []);
    });

    it('works in front matter, inside an unclosed quote', () => {
      assert.deepEqual(labels(flow('- id: a\n  mode: input\n  source: "{{file:▮')), [FLOW]);
      const foreach = `${CHAIN}\n- id: each\n  mode: foreach\n  needs: [b]\n  items: "{{▮}}"`;
      assert.deepEqual(labels(flow(foreach)), ['a.findings']);
    });

    it('does not expand templates in a command', () => {
      assert.deepEqual(labels(flow(`${CHAIN}\n- id: t\n  mode: command\n  needs: [a]\n  run: echo {{▮`)), []);
    });
  });

  describe('in the body', () => {
    it('offers the headings that are missing', () => {
      assert.deepEqual(labels(flow(CHAIN, `${sections('a', 'c')}## ▮`)), ['## b', '## side']);
    });

    it('offers role markers in a review loop', () => {
      const loop = '- {id: a, mode: sequential, providers: [mock, {provider: mock, role: reviewer}]}';
      const text = accept(flow(loop, '## a\nDo.\n<!--▮\n'), '<!-- crewplane:reviewer -->');
      assert.match(text, /Do\.\n<!-- crewplane:reviewer -->\n\n<!-- \/crewplane:reviewer -->\n$/);
      assert.deepEqual(labels(flow(node('a'), '## a\nDo.\n<!--▮\n')), []);
    });

    it('stays quiet in prose', () => {
      assert.deepEqual(labels(flow(CHAIN, '## a\nSome wo▮')), []);
    });
  });

  describe('of snippets', () => {
    for (const start of ['- ▮', 'rev▮', '  rev▮', '      ▮', '  - rev▮']) {
      it(`adds a valid stage at ${JSON.stringify(start)}`, () => {
        const text = accept(flow(`- id: a\n  mode: gate\n${start}`, sections('a', 'name')), 'review loop');
        assert.deepEqual(new Marked(text).load().graph?.stages[1].needs, ['a'], text);
      });
    }

    it("indents a stage like the others, and offers none within a stage's own lines", () => {
      const text = accept('---\nname: x\nnodes:\n    - id: a\n      mode: gate\ng▮\n---\n', 'gate');
      assert.match(text, /gate\n {4}- id: name\n {6}mode: gate\n {6}needs: \[a\]\n---/);
      assert.match(accept('---\nnodes:\n▮\n---\n', 'gate'), /nodes:\n {2}- id: name\n {4}mode: gate\n---/);
      for (const stage of [
        'run: |\n    a\n    g▮',
        'providers:\n    - mock\n    - ▮',
        'when:\n    ▮',
        '▮\n  mode: gate',
      ])
        assert.deepEqual(labels(flow(`- id: a\n  ${stage}`), 'snippet'), [], stage);
    });

    it('names only agents that are installed', () => {
      const agents = 'version: "1.0"\nagents: {gone: {cli_cmd: [no-such]}, one: {cli_cmd: [sh]}, two: {cli_cmd: [sh]}}';
      const text = accept({ [FLOW]: flow('▮'), [CONFIG]: agents }, 'review loop');
      assert.match(text, /providers: \[one, \{provider: two, role: reviewer\}\]/);
      for (const label of ['review loop', 'parallel stage'])
        assert.deepEqual(
          new Marked(accept(flow('▮', sections('name')), label)).load({ missingPrograms: 'error' }).problems,
          [],
        );
    });

    it('fills an empty file with a valid workflow', () => {
      assert.deepEqual(new Marked(accept('▮', 'workflow')).load().problems, []);
    });
  });

  describe('in config.yml', () => {
    const at = (text) => labels({ [CONFIG]: text });

    it('offers keys and values at every level', () => {
      assert.deepEqual(at('▮'), ['version', 'agents', 'settings']);
      assert.ok(at('agents:\n  x:\n    cli_cmd: [x]\n    ▮').includes('provider_kind'));
      assert.ok(at('agents:\n  x:\n    provider_kind: c▮\n').includes('codex'));
      assert.deepEqual(at('settings:\n  workspace:\n    clean_start: ▮'), ['strict', 'tracked_only']);
    });

    it('offers the options of the chosen invoker', () => {
      const invoker = 'settings:\n  integrations:\n    invoker:\n      implementation: ';
      assert.deepEqual(at(`${invoker}▮`), ['cli', 'mock']);
      assert.ok(at(`${invoker}mock\n      options:\n        ▮`).includes('output_mode'));
    });
  });
});
