import assert from 'node:assert/strict';
import { CONFIG, FLOW, flow, Marked, node, sections } from '../../support/marked';

/** There is one problem, and its fix leaves none, with either kind of line break. */
function checkFix(given, expected: string, typed = '') {
  for (const lineBreak of ['\n', '\r\n']) {
    const files = Object.entries(typeof given === 'string' ? { [FLOW]: given } : given);
    const marked = new Marked(
      Object.fromEntries(files.map(([name, text]) => [name, text.replaceAll('\n', lineBreak)])),
    );
    const found = (each) => each.load().problems.filter(({ severity }) => severity !== 'hint');
    const [problem, ...others] = found(marked);
    assert.deepEqual(others, []);
    assert.ok(problem.fix, problem.message);
    const fixed = marked.edited(problem.fix.edits);
    const all = Object.values(fixed).join('');
    assert.ok(all.includes(expected.replaceAll('\n', lineBreak)), all);
    assert.deepEqual(found(new Marked({ ...fixed, [FLOW]: fixed[FLOW] + typed })), []);
  }
}

describe('quick fixes', () => {
  const BLOCK = '- id: z\n  mode: gate # last';
  const reading = (entry, text = '{{build.output}}') =>
    flow(`${node('a')}\n${node('build')}\n${entry}`, `${sections('a', 'build')}## z\n${text}\n`);

  for (const [entry, expected] of [
    [BLOCK, 'mode: gate # last\n    needs: [build]\n'],
    ['- mode: "gate"\n  id: z', '- mode: "gate"\n    needs: [build]\n    id: z'],
    ['- {id: z, mode: gate}', '{id: z, mode: gate, needs: [build]}'],
    [`${BLOCK}\n  needs: []`, 'needs: [build]\n'],
    [`${BLOCK}\n  needs: ["a",]`, 'needs: ["a", build,]'],
    [`${BLOCK}\n  needs: a # why`, 'needs: [a, build] # why'],
    [`${BLOCK}\n  needs:\n    - a # why`, '      - a # why\n      - build\n'],
    [`${BLOCK}\n  needs:\n  - a`, '    - a\n    - build\n'],
  ]) {
    it(`add the missing need to ${JSON.stringify(entry)}`, () => checkFix(reading(entry), expected));
  }

  const needing = (text) => reading('- {id: z, mode: gate, needs: [build]}', text);
  for (const [text, expected] of [
    ['{{ biuld.output }}', '{{ build.output }}'],
    ['{{build.outptu}}', '{{build.output}}'],
    ['{{Build.output}}', '{{build.output}}'],
    ['{{build}}', '{{build.output}}'],
    ['`{{biuld.output}}`', '`{{build.output}}`'],
    [`{{ file:${FLOW} }}`, `{{file:${FLOW}}}`],
    [`{{flie:${FLOW}}}`, `{{file:${FLOW}}}`],
    ['{{file:./mian.task.md}}', `{{file:./${FLOW}}}`],
    ['{{build.findings}}', 'mode: sequential, findings: true'],
    ['<!-- crewplane:executor -->\nGo.\n', 'Go.\n<!-- /crewplane:executor -->\n'],
    ['<!-- Crewplane: exector -->\nGo.\n<!-- /crewplane:executor -->', '<!-- crewplane:executor -->\nGo.'],
  ]) {
    it(`correct ${JSON.stringify(text)}`, () => checkFix(needing(text), expected));
  }

  it('correct near-miss names in the front matter and the config', () => {
    checkFix(reading('- {id: z, mode: gate, needs: ["biuld"]}'), 'needs: ["build"]');
    checkFix(reading('- {id: z, mode: gate, depends_on: [build]}'), 'needs: [build]');
    checkFix(reading('- {id: z, mode: Gate, needs: [build]}'), 'mode: gate');
    checkFix(flow('- {id: a, mode: parallel, providers: mokc}', sections('a')), 'providers: mock');
    checkFix(flow(node('a'), sections('a'), 'repeat_force_run_count: "2"'), 'count: 2\n');
    const valid = flow(node('a'), sections('a'));
    checkFix({ [FLOW]: valid, [CONFIG]: 'version: 1\nagents: {x: {cli-cmd: [x]}}' }, 'cli_cmd');
    checkFix(
      { [FLOW]: flow('[]', '', 'imports: [{path: lib/chlid.md, as: c}]'), 'lib/child.md': valid },
      'lib/child.md',
    );
  });

  it('add a missing section, or correct the heading that was meant', () => {
    const nodes = `${node('a')}\n${node('build')}`;
    checkFix(flow(nodes, '## a\nNo last line break'), 'break\n\n## build\n\n', 'The prompt.');
    for (const heading of ['## Build', '## `build`', '### build', '# build #'])
      checkFix(flow(nodes, `${sections('a')}${heading}\nGo.`), '\n## build\nGo.');
  });
});
