import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { CONFIG, checkProblems, FLOW, flow, Marked, node, promptOf, stagesOf } from '../../support/marked';
import { config, scratchFolder } from '../../support/project';

const NODES = [node('a', 'findings: true'), node('a.b', 'needs: [a]'), node('side'), node('z', 'needs: [a.b]')];
const using = (text, files = {}) => ({
  [FLOW]: flow(NODES.join('\n'), `## a\nA\n## a.b\nB\n## side\nS\n## z\n${text}`),
  ...files,
});
const rendered = (text, files = {}) => promptOf(stagesOf(using(text, files)).z);

describe('templates', () => {
  it('name the results of any ancestor', () => {
    assert.equal(rendered('{{ a.findings_sha256 }} {{a.b.output\n}}'), '<a.findings_sha256> <a.b.output>');
  });

  it('are live in code and comments, and read in one pass', () => {
    assert.equal(
      rendered('`{{a.output}}` <!-- {{file: t.txt }} -->', { 't.txt': '{{x}}' }),
      '`<a.output>` <!-- {{x}} -->',
    );
  });

  it('leave other braces alone', () => {
    assert.match(
      rendered('{{ open {"a":{"b":1}} {{{var:project_name}}}'),
      /^\{\{ open \{"a":\{"b":1\}\} \{crewdeck-test-\w+\}$/,
    );
  });

  it("keep other tools' tokens in code as text", () => {
    const text = '`{{ name }}` ``a ` {{x}}``\n\n```yaml\nsha: $' + '{{ github.sha }} {{}}\n```\n';
    assert.equal(rendered(text), text);
    checkProblems(using('`a` «{{ name }}» `b`'), 'template');
    checkProblems(using('`«{{ env:HOME }}»`'), 'template');
    checkProblems(using('`«{{sdie.output}}»`'), 'unknown-stage:stays text');
  });

  it('read variables, also empty ones', () => {
    process.env.CREWDECK_TEST_EMPTY = '';
    assert.equal(rendered('[{{env: CREWDECK_TEST_EMPTY}}]'), '[]');
    Reflect.deleteProperty(process.env, 'CREWDECK_TEST_EMPTY');
  });

  for (const [text, expected] of [
    ['«{{}}»', 'template'],
    ['«{{file: }}»', 'template:names nothing'],
    ['«{{ file:x}}»', 'template:{{file:x}}'],
    ['«{{secret:x}}»', 'template'],
    ['{{a.«Output»}}', 'unknown-artifact'],
    ['{{«nope».output}}', 'unknown-stage'],
    ['«{{z.output}}»', 'not-upstream:itself'],
    ['«{{side.output}}»', 'not-upstream:not an upstream dependency'],
    ['«{{a.b.findings_path}}»', 'no-findings'],
    ['«{{env:CREWDECK_NOT_SET}}»', 'unset-variable:not set'],
    ['«{{env:toString}}»', 'unset-variable'],
    ['«{{var:other}}»', 'unset-variable'],
    ['«{{param:p}}»', 'unset-variable'],
  ]) {
    it(`refuse ${text}`, () => checkProblems(using(text), expected));
  }
});

describe('included files', () => {
  const run = (status) => ({
    '.crewplane/execution-stages/r/manifests/run.json': JSON.stringify({ status }),
    '.crewplane/execution-results/r/a-result.md': 'earlier',
  });

  for (const [name, cause] of [
    ['gone.txt', 'File not found'],
    ['folder', 'Not a file'],
    ['latin.txt', 'not UTF-8'],
    ['nul.txt', 'NUL'],
    ['../outside.txt', 'Template access denied'],
    ['~/x', 'Template access denied'],
    ['.crewplane/execution-stages/r/manifests/run.json', 'Template access denied'],
    ['.crewplane/locks/x', 'Template access denied'],
    ['.crewplane/execution-results/r/a-result.md', 'unfinished run'],
  ]) {
    it(`refuse ${name}`, () => {
      const files = { 'folder/x': '', 'latin.txt': Buffer.from([0xe9]), 'nul.txt': '\0', ...run('running') };
      checkProblems(using(`{{file:«${name}»}}`, files), `file-policy:${cause}`);
    });
  }

  it("include a finished run's results", () => {
    assert.equal(rendered('{{file:.crewplane/execution-results/r/a-result.md}}', run('failed')), 'earlier');
  });

  it('follow links out of the project only to what the config allows, in either spelling', () => {
    const outside = scratchFolder();
    fs.writeFileSync(path.join(outside, 'x'), 'far');
    const marked = new Marked(using('{{file:link}}'));
    fs.symlinkSync(path.join(outside, 'x'), path.join(marked.root, 'link'));
    assert.match(marked.load().problems[0].message, /Template access denied/);
    const allowed = { allowed_template_paths: [outside] };
    for (const settings of [
      { file_access: allowed },
      { integrations: { artifacts: { implementation: 'filesystem', options: allowed } } },
    ]) {
      marked.write(CONFIG, config({}, settings));
      assert.equal(promptOf(marked.load().graph.stages.at(-1)), 'far');
    }
  });

  it('keep records sealed where .crewplane is a link', () => {
    const marked = new Marked(using('{{file:.crewplane/locks/x}}', { 'real/locks/x': 'x' }));
    fs.symlinkSync('real', path.join(marked.root, '.crewplane'));
    assert.match(marked.load().problems[0].message, /Template access denied/);
  });

  it('report a link that leads in a circle, as an include and as an import', () => {
    const marked = new Marked(flow(node('a'), '## a\n{{file:loop.md}}', 'imports: [{path: loop.md, as: c}]'));
    fs.symlinkSync('loop.md', path.join(marked.root, 'loop.md'));
    assert.deepEqual(
      marked.load().problems.map(({ code }) => code),
      ['import', 'file-policy'],
    );
  });
});
