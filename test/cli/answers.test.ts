import assert from 'node:assert/strict';
import { Crew, command, step, turns } from '../support/crew';

describe('a condition', () => {
  it('tests the answers, and none of the words around them', async () => {
    const words = {
      title: 'scan',
      time: 'Generated',
      role: 'executor',
      rule: '---',
      stub: 'Failed',
      said: 'All clean',
    };
    const crew = new Crew(
      [
        step('scan', [], { mode: 'parallel', providers: ['a', 'b'], failure_threshold: 1 }),
        ...Object.entries(words).map(([id, contains]) =>
          command(id, ['scan'], 'true', { when: { output_of: 'scan', contains } }),
        ),
        command('lacks', ['scan'], 'true', { when: { output_of: 'scan', not_contains: 'Results' } }),
      ],
      { scripts: { 'a@scan': 'echo All clean', 'b@scan': 'exit 1' } },
    );
    await crew.expect(0, 'run');
    const ran = Object.entries(await crew.statuses()).filter(([, status]) => status === 'succeeded');
    assert.deepEqual(ran.map(([id]) => id).sort(), ['lacks', 'said', 'scan']);
  });
});

describe('an agent that only asks', () => {
  const ASK = String.raw`printf 'Which file should hold it?\n\n1. cart.ts\n2. pay.ts\n'`;

  it('is shown as asking until it is answered', async () => {
    const crew = new Crew([step('work')], { scripts: { 'a@work': turns(ASK, `touch cart.ts; ${ASK}`) } });
    const said = await crew.run(0, ['a@work']);
    assert.match(said, /changed no file, and asks: "Which file should hold it\?"[\s\S]*work: asks a question/);
    assert.match(await crew.run(0, []), /1 with a question/);
    const [, id] = /crewdeck resume (\S+) --from work --note/.exec(said);
    assert.doesNotMatch(await crew.resume(0, ['a@work'], id, '--from', 'work', '--note', 'The first'), /question/);
  });

  it('is not, where it may only read, or where its question closes a long piece of work', async () => {
    const crew = new Crew([step('look', [], { read_only: true }), step('study', ['look'])], {
      scripts: { 'a@look': ASK, 'a@study': 'seq 900; echo "Anything else?"' },
    });
    assert.doesNotMatch(await crew.run(0, ['a@look', 'a@study']), /question/);
  });
});
