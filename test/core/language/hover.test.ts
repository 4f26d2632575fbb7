import assert from 'node:assert/strict';
import { hover } from '../../../src/core/language/hover';
import { previewPrompt } from '../../../src/core/language/prompt-preview';
import { CONFIG, FLOW, flow, Marked, node, sections } from '../../support/marked';
import { config, MAIN, Project } from '../../support/project';

function hoverAt(files) {
  const marked = new Marked(files);
  const found = hover(marked.query, marked.offset);
  marked.assertMarks(found ? [found.location] : []);
  return found;
}

describe('hover', () => {
  it('explains keys, modes and templates', () => {
    assert.match(hoverAt(flow(node('a', '«dep▮th»: 2'))).markdown, /fix attempts/);
    assert.match(hoverAt(flow('- id: a\n  mode: «ga▮te»')).markdown, /person/);
    assert.match(hoverAt(flow(node('a'), '## a\n«{{env:HO▮ME}}»')).markdown, /environment variable/);
    assert.match(hoverAt({ [CONFIG]: 'agents:\n  x:\n    «cli_▮cmd»: [x]' }).markdown, /without a shell/);
  });

  it('says nothing about prose or an unknown key', () => {
    assert.equal(hoverAt(flow(node('a'), '## a\nPro▮se')), undefined);
    assert.equal(hoverAt(flow(node('a', 'constru▮ctor: 1'))), undefined);
  });

  it("shows an agent's command without its secrets", () => {
    const found = hoverAt({
      [FLOW]: flow('- {id: a, mode: parallel, providers: [«wri▮ter»]}'),
      [CONFIG]: 'version: "1.0"\nagents: {writer: {cli_cmd: [no-such-program, --api-key, hunter2]}}',
    });
    assert.match(found.markdown, /config\.yml.*not installed/);
    assert.equal(found.quoted, 'no-such-program --api-key [masked]');
  });

  it('describes a stage that never ran', () => {
    const found = hoverAt(flow(`${node('a')}\n${node('b', 'needs: [a]')}`, sections('a', '«b▮»')));
    assert.match(found.markdown, /Needs `a`.*No output/s);
  });
});

describe('the prompt preview', () => {
  const secret = 'sk-0123456789abcdef';
  before(() => Object.assign(process.env, { PREVIEW_TOKEN: secret, PREVIEW_PLAIN: 'plain value' }));
  after(() => ['PREVIEW_TOKEN', 'PREVIEW_PLAIN'].map((name) => Reflect.deleteProperty(process.env, name)));

  it('gives each role its own text, with no variable and no secret', () => {
    const marked = new Marked({
      [FLOW]: flow(
        `${node('a')}\n- {id: b, mode: sequential, needs: [a], providers: [mock, {provider: mock, role: reviewer}]}`,
        '## a\nGo.\n## b\n{{a.output}} {{env:PREVIEW_PLAIN}} {{file:n.txt}}\n<!-- crewplane:reviewer -->\nBe strict.\n<!-- /crewplane:reviewer -->\n',
      ),
      'n.txt': `key ${secret}`,
    });
    const [, executor, reviewer] = previewPrompt(marked.query, 'b').split(/^## /m);
    assert.match(executor, /\[output of a: not run yet\] \[the value of PREVIEW_PLAIN\] key \[masked\]\n~~~/);
    assert.match(reviewer, /key \[masked\]\nBe strict\./);
  });

  it('works in a workflow with errors, and says so', () => {
    const { query } = new Marked(flow(node('a'), '## a\nUse {{nope}} well.'));
    assert.match(previewPrompt(query, 'a'), /has 1 error.*Use {2}well\./s);
    assert.match(previewPrompt(query, 'b'), /no such stage/);
  });
});

describe('after a run', () => {
  it("hover and preview show the stage's output as text", async () => {
    const text = flow(
      '- {id: a, mode: sequential, providers: [x]}\n- {id: b, mode: gate, needs: [a]}',
      '## a\nGo.\n## b\n{{a.output}}',
    );
    const project = new Project({ [MAIN]: text, [CONFIG]: config({ x: 'echo "~~~ <b>answer</b>"' }) }, { git: false });
    await project.cli(['run']);
    const query = { root: project.root, file: project.path(MAIN), buffers: new Map() };
    const found = hover(query, text.indexOf('a.output'));
    assert.match(found.quoted, /^~~~ <b>answer<\/b>/);
    assert.doesNotMatch(found.markdown, /answer/);
    assert.match(previewPrompt(query, 'b'), /^~~~~ markdown\n# a Results.*<b>answer/ms);
  });
});
