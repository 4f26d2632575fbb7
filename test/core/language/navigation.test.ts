import assert from 'node:assert/strict';
import * as path from 'node:path';
import { definition, references, rename, renameRange } from '../../../src/core/language/navigation';
import { fileLinks, outline } from '../../../src/core/language/outline';
import { FLOW, flow, Marked, node, sections } from '../../support/marked';

/** The marks are the references, and renaming them all leaves every workflow as valid as it was. */
function checkRename(files) {
  const marked = new Marked(files);
  marked.assertMarks(references(marked.query, marked.offset, marked.workflowFiles));
  const { edits } = rename(marked.query, marked.offset, 'new.name', marked.workflowFiles);
  marked.assertMarks(edits.map(({ location }) => location));
  const [before, after] = [marked, new Marked(marked.edited(edits))].map((each) =>
    each.workflowFiles.flatMap((file) => each.load({ file }).problems.map(({ code }) => code)),
  );
  assert.deepEqual(after, before);
}

function refusal(files, name: string) {
  const marked = new Marked(files);
  return rename(marked.query, marked.offset, name, marked.workflowFiles).refusal;
}

function checkDefinition(files) {
  const marked = new Marked(files);
  marked.assertMarks([definition(marked.query, marked.offset)]);
}

describe('references and rename', () => {
  it('cover every way to name a stage, and nothing that only looks like one', () => {
    checkRename({
      [FLOW]: flow(
        [
          node('"«plan»"', 'findings: true'),
          '- id: planner\n  mode: gate\n  needs: «plan»\n  send_back: {to: «plan»}',
          '- id: t\n  mode: command\n  needs:\n    - «pl▮an»\n  run: echo plan\n  env: {P: "{{«plan».output_path}}"}',
          '  when: {output_of: «plan», contains: plan}',
          '- {id: each, mode: foreach, needs: [«plan»], items: "{{«plan».findings}}", max_items: 2,',
          '   workflow: one.md, item_input: item, inputs: {more: «plan»}, with: {p: "{{«plan».output}}"}}',
        ].join('\n'),
        '## «plan»\nA plan.\n### plan\n## planner\n{{ «plan».output }} `{{«plan».findings}}`\n## each\n',
      ),
      'one.md': flow(
        `- {id: plan, mode: input, source: "{{file:one.md}}"}\n- {id: m, mode: input, source: "{{file:one.md}}"}\n${node('do', 'needs: [plan, m]')}`,
        '## do\n{{plan.output}} {{param:p}}',
        'inputs: {item: plan, more: m}',
      ),
    });
  });

  it('reach importing files, through nested imports and several aliases', () => {
    checkRename({
      'lib/child.task.md': flow(node('«st▮ep»'), sections('«step»')),
      'mid.md': flow(
        node('step', 'needs: [c.«step»]'),
        sections('step'),
        'imports: [{path: lib/child.task.md, as: c}]',
      ),
      [FLOW]: flow(
        node('z', 'needs: [m.c.«step», m.step, two.«step»]'),
        '## z\n{{m.c.«step».output}}',
        'imports: [{path: mid.md, as: m}, {path: lib/child.task.md, as: two, needs: [m.c.«step»]}]',
      ),
      'other.task.md': flow(node('step'), sections('step')),
    });
  });

  it('start from an importer, also for an input that it binds', () => {
    checkRename({
      [FLOW]: flow(
        `${node('a')}\n${node('b', 'needs: [c.«s▮rc»]')}`,
        sections('a', 'b'),
        'imports: [{path: c.md, as: c, inputs: {src: a}}]',
      ),
      'c.md': flow('- {id: «src», mode: input, source: "{{file:x}}"}', '', 'inputs: {src: «src»}'),
    });
  });

  it('include stages that have errors, and files with CRLF', () => {
    const text = flow(`${node('«a▮»')}\n- {id: b, mode: sequentail, needs: [«a»]}`, sections('«a»', 'b'));
    checkRename(text.replaceAll('\n', '\r\n'));
  });

  it('leave YAML aliases alone', () => {
    const nodes = [node('&a «a▮»'), node('b', 'needs: &list [*a]'), node('c', 'needs: *list')];
    checkRename(flow(nodes.join('\n'), sections('«a»', 'b', 'c')));
  });

  it('refuse a name that would break the workflow', () => {
    const text = flow(`${node('a▮')}\n${node('b')}`, `${sections('a', 'b')}## notes\n`);
    assert.match(refusal(text, 'b'), /already a stage 'b'/);
    assert.match(refusal(text, 'Bad name'), /lower-case/);
    assert.match(refusal(text, 'logs'), /reserved/);
    assert.match(refusal(text, 'notes'), /part of a prompt/);
    assert.match(refusal(flow(`${node('a▮')}\n- id: b\n  needs: [a`), 'c'), /Correct the YAML/);
    assert.match(refusal(flow(node('a'), '## a\nPro▮se'), 'c'), /Only a stage/);
  });

  it('refuse while a file that may import the stage is broken, and only then', () => {
    const attempt = (others) => {
      const marked = new Marked({ 'lib.task.md': flow(node('a▮'), sections('a')), ...others });
      return rename(marked.query, marked.offset, 'b', marked.workflowFiles).refusal;
    };
    const imports = (file) => `imports: [{path: ${file}, as: l}]`;
    const importer = flow(node('x', 'needs: [l.a]'), '', imports('lib.task.md'));
    const breaks = [
      importer.replace('name: Test', 'name: "Test'),
      importer.replace('name: Test', 'name: [Test'),
      importer.replace('imports:', 'imports'),
      importer.replace('as: l', 'as l'),
      importer.replace(/---\n$/, ''),
    ];
    for (const broken of breaks) {
      assert.match(attempt({ [FLOW]: broken }), /YAML of main\.task\.md/, broken);
      assert.match(attempt({ 'mid.md': broken, [FLOW]: flow(node('y'), '', imports('mid.md')) }), /YAML of mid\.md/);
      assert.equal(attempt({ [FLOW]: broken.replace('lib.task', 'other.task') }), undefined);
    }
  });

  it("select the stage's own id, without the alias", () => {
    const marked = new Marked({
      [FLOW]: flow(node('a', 'needs: [c.«st▮ep»]'), '', 'imports: [{path: c.md, as: c}]'),
      'c.md': flow(node('step')),
    });
    marked.assertMarks([renameRange(marked.query, marked.offset)]);
  });
});

describe('definition', () => {
  it('leads from a mention to the id, and from the id to its section', () => {
    checkDefinition(flow(`${node('«a»')}\n${node('b')}`, '## b\n{{▮a.output}}'));
    checkDefinition(flow(node('a▮'), sections('«a»')));
  });

  it('leads into an import', () => {
    const imports = 'imports: [{path: c.md, as: c}]';
    checkDefinition({ [FLOW]: flow(node('a', 'needs: [c.s▮]'), '', imports), 'c.md': flow(node('«s»')) });
    checkDefinition({ [FLOW]: flow(node('a'), '', imports.replace('.md', '▮.md')), 'c.md': `«»${flow(node('s'))}` });
  });

  it('works while a later line is half typed', () => {
    checkDefinition(flow(`${node('«a»')}\n${node('b', 'needs: [a▮]')}\n- id: c\n  needs: [`));
  });
});

describe('outline and links', () => {
  it('lists stages with their sections', () => {
    const marked = new Marked(flow(`${node('«a»')}\n- {id: «t», mode: command, run: x}`, '«## a\nDo.\n## Notes\n»'));
    const [a, t] = outline(marked.query);
    assert.deepEqual([a.detail, t.detail, t.section], ['sequential: mock', 'command', undefined]);
    marked.assertMarks([a.declaration, t.declaration, a.section.whole]);
  });

  it('links files from the project and imports from the file, where they exist', () => {
    const marked = new Marked({
      'flows/main.task.md': flow(
        '- {id: i, mode: input, source: "{{file:«file»}}"}\n- {id: g, mode: gate}',
        '## g\n{{file: «flows/c.md»}} {{file:gone}}',
        'imports: [{path: "«c.md»", as: c}]',
      ),
      'flows/c.md': '',
      file: '',
    });
    const links = fileLinks(marked.query);
    marked.assertMarks(links.map(({ location }) => location));
    assert.deepEqual(
      links.map(({ target }) => path.relative(marked.root, target)),
      ['flows/c.md', 'file', 'flows/c.md'],
    );
  });
});
