import assert from 'node:assert/strict';
import * as path from 'node:path';
import { analyse, problemsOf } from '../../../src/core/language/analysis';
import { CONFIG, FLOW, flow, Marked, node, sections } from '../../support/marked';

const codes = (query) => problemsOf(query).map(({ code }) => code);

describe('analysis', () => {
  const importer = () =>
    new Marked({
      [FLOW]: flow(node('a', 'needs: [c.s]'), '## a\n{{file:n.txt}}', 'imports: [{path: c.md, as: c}]'),
      'c.md': flow(node('s'), sections('s')),
      'n.txt': 'x',
    });

  it('parses one text once, and keeps its problems', () => {
    const { query } = new Marked(flow(node('a', 'nedes: []'), sections('a')));
    assert.equal(analyse(query).composition.root.document, analyse(query).composition.root.document);
    assert.deepEqual(codes(query), ['unknown-key']);
    assert.equal(analyse(query).graph, undefined);
  });

  it('sees an import, an included file and the config change on disk', () => {
    const marked = importer();
    assert.deepEqual(codes(marked.query), []);
    marked.write('c.md', flow(node('t'), sections('t')));
    marked.write('n.txt', '\0');
    marked.write(CONFIG, 'agents: {}');
    assert.deepEqual(codes(marked.query).sort(), ['file-policy', 'missing-key', 'unknown-stage']);
  });

  it('prefers unsaved imports and config to the disk', () => {
    const { query, root } = importer();
    query.buffers.set(path.join(root, 'c.md'), flow('- {id: s, mode: parallel, providers: [mine]}', sections('s')));
    assert.deepEqual(codes(query), ['unknown-provider']);
    query.buffers.set(path.join(root, CONFIG), 'version: "1.0"\nagents: {mine: {cli_cmd: [sh]}}');
    assert.deepEqual(codes(query), []);
  });

  it('takes a parameter as set if an importer gives it', () => {
    const marked = new Marked({
      'lib.task.md': flow(node('s'), '## s\n{{param:area}} {{file:{{param:path}}}} «{{param:aera}}»'),
      'between.md': flow(node('t'), sections('t'), 'imports: [{path: lib.task.md, as: l, with: {path: x}}]'),
      [FLOW]: flow(node('a'), sections('a'), 'imports: [{path: between.md, as: b, with: {area: x}}]'),
    });
    marked.assertMarks(analyse(marked.query, marked.workflowFiles).problems.map(({ location }) => location));
  });

  it('checks config.yml by itself', () => {
    const marked = new Marked({ [CONFIG]: 'version: "1.0"\nagents: {}\n«setings»: {}' });
    marked.assertMarks(problemsOf(marked.query).map(({ location }) => location));
  });
});
