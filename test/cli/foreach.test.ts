import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { ANSWER, Crew, command, crewWorkflow, HANG, step, turns, waitFor } from '../support/crew';

const ITEM = { id: 'item', mode: 'input', source: '{{file:app.txt}}' };
const lists = (...names: string[]) =>
  `echo '<!-- findings -->${JSON.stringify(names.map((name) => ({ name })))}<!-- /findings -->'`;
const EACH = {
  id: 'each',
  mode: 'foreach',
  needs: ['list'],
  workflow: './child.md',
  item_input: 'item',
  items: '{{list.findings}}',
  max_items: 3,
};

function crewWith(child, scripts, after = [], limit = 1) {
  return new Crew([step('list', [], { findings: true }), EACH, ...after], {
    scripts,
    settings: { max_concurrent_nodes: limit },
    files: { '.crewplane/workflows/child.md': crewWorkflow([ITEM, ...child], {}, { inputs: { item: 'item' } }) },
  });
}
const WORK = [step('work', ['item'])];

describe('foreach', () => {
  it('runs an instance for each item, resumes only the failed one, and lists their results', async () => {
    const crew = crewWith(WORK, { 'a@list': lists('x', 'y', 'z'), 'a@work': turns(ANSWER, 'exit 1', ANSWER) }, [
      step('sum', ['each']),
    ]);
    assert.match(
      await crew.run(1, ['a@list', 'a@work', 'a@work', 'a@work']),
      /failed: each\.i1\.work.*\n- blocked: each /,
    );
    await crew.run(0, ['a@work', 'a@sum']);
    assert.match(crew.prompt('a@work', 4), /\{"name":"y"\}/);
    const result = crew.result('each.i1.work');
    const output = {
      path: 'each.i1.work-result.md',
      size_bytes: result.length,
      sha256: createHash('sha256').update(result).digest('hex'),
    };
    assert.deepEqual(JSON.parse(crew.result('each'))[1], {
      index: 1,
      item: { name: 'y' },
      results: [{ local_node_id: 'work', node_id: 'each.i1.work', output }],
    });
    assert.match(await crew.run(0, []), /Identical/);
    await crew.run(0, ['a@work', 'a@sum'], '--from', 'each.i2.work', '--note', 'Look again');
    assert.match(crew.prompt('a@work', 5), /"z"[\s\S]*Look again/);
    assert.deepEqual(Object.keys(await crew.statuses()).slice(-3), ['each.i2.work', 'each', 'sum']);
    assert.match(await crew.run(1, [], '--from', 'each.i7.work'), /has no stage 'each\.i7\.work'/);
  });

  it('succeeds on no items, and fails on too many', async () => {
    const crew = crewWith(WORK, { 'a@list': turns(lists(), lists('w', 'x', 'y', 'z')) });
    await crew.run(0, ['a@list']);
    assert.equal(crew.result('each'), '[]');
    assert.match(await crew.run(1, ['a@list'], '--force'), /failed: list \(.*4/);
  });

  it('asks again for a list that cannot be read, and takes a fenced one', async () => {
    const findings = (body: string) => `printf '<!-- findings -->\n${body}\n<!-- /findings -->'`;
    const crew = crewWith(WORK, { 'a@list': turns(findings('x and y'), findings('```json\n[{"name":"x"}]\n```')) });
    assert.match(await crew.run(1, ['a@list']), /failed: list .*not valid JSON/);
    await crew.run(0, ['a@list', 'a@work']);
  });

  it('sends work back within one instance and leaves the others running', async () => {
    const test = command('test', ['work'], `grep -q -e 'x.1' -e 'y.2' "$WORK"`, {
      env: { WORK: '{{work.output_path}}' },
      send_back: { to: 'work', max: 1 },
    });
    const work = `case $prompt in *'"x"'*) ${waitFor('second')}; echo x.1 ;; *Feedback*) touch "$OUTSIDE/second"; echo y.2 ;; *) echo y.1 ;; esac`;
    const crew = crewWith([...WORK, test], { 'a@list': lists('x', 'y'), 'a@work': work }, [], 4);
    await crew.run(0, ['a@list', 'a@work', 'a@work', 'a@work']);
  });

  it('stops its instances and expands again when the work goes back past it', async () => {
    const check = command('check', ['list'], `${waitFor('hanging')}; grep -q new "$LIST"`, {
      env: { LIST: '{{list.output_path}}' },
      send_back: { to: 'list', max: 1 },
    });
    const work = `case $prompt in *'"new"'*) ${ANSWER} ;; *'"x"'*) ${ANSWER} ;; *) : > "$OUTSIDE/hanging"; ${HANG} ;; esac`;
    const crew = crewWith(WORK, { 'a@list': turns(lists('x', 'y'), lists('new')), 'a@work': work }, [check], 4);
    await crew.expect(0, 'run');
    assert.deepEqual(Object.keys(await crew.statuses()), ['list', 'each.i0.item', 'each.i0.work', 'each', 'check']);
    assert.deepEqual(
      JSON.parse(crew.result('each')).map(({ item }) => item),
      [{ name: 'new' }],
    );
    assert.deepEqual(
      crew.list(crew.record('', 'results')).filter((name) => name.includes('.i1.')),
      [],
    );
  });

  it('pauses at a gate in each instance', async () => {
    const crew = crewWith([...WORK, { id: 'ok', mode: 'gate', needs: ['work'] }], { 'a@list': lists('x', 'y') });
    await crew.run(3, ['a@list', 'a@work', 'a@work']);
    await crew.expect(0, 'approve', 'latest', 'each.i1.ok');
    await crew.run(3, []);
    await crew.expect(0, 'approve', 'latest', 'each.i0.ok');
    await crew.run(0, []);
    assert.deepEqual(new Set(Object.values(await crew.statuses())), new Set(['succeeded']));
  });
});
