import assert from 'node:assert/strict';
import { initialState, reduce } from '../../src/core/records/reducer';
import { Spending } from '../../src/core/run/budget';
import { APPROVE, Crew, gate, loop, OBJECT, step, turns } from '../support/crew';
import { MAIN } from '../support/project';

const CHAIN = [step('one'), step('two', ['one']), step('three', ['two'])];
/** About 1,000 tokens, by the estimate that stands in where an agent reports none. */
const LONG = 'printf "%4000s\\n" $turn';

describe('budgets', () => {
  it('pauses before the next call, carries the spending over, and goes on when raised', async () => {
    const crew = new Crew([...CHAIN, gate('ok', ['three']), step('four', ['ok'])], {
      front: { budget: { tokens: 500 } },
      scripts: { 'a@one': LONG, 'a@two': LONG },
    });
    assert.match(await crew.run(3, ['a@one']), /tokens budget is spent[\s\S]*--budget tokens=MORE/);
    await crew.run(3, []);
    await crew.run(3, ['a@two'], '--budget', 'tokens=1500');
    await crew.run(3, ['a@three'], '--budget', 'tokens=9000');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@four']);
    assert.equal(crew.runKeys().length, 1);
    assert.ok(crew.has(crew.record('two/a_executor_0_round1.md')));
  });

  it('goes on once the budget is taken out of the workflow', async () => {
    const crew = new Crew(CHAIN, { front: { budget: { tokens: 1 } } });
    await crew.run(3, ['a@one']);
    crew.edit(MAIN, 'budget: {"tokens":1}\n', '');
    await crew.run(0, ['a@two', 'a@three']);
  });

  it('counts configured prices, and refuses dollars for an agent without any', async () => {
    assert.match(await new Crew(CHAIN).run(1, [], '--budget', 'usd=1'), /cost/);
    const crew = new Crew(CHAIN, { agents: { a: { pricing: { input: 0, output: 500 } } }, scripts: { 'a@one': LONG } });
    assert.match(await crew.run(3, ['a@one'], '--budget', 'usd=0.25'), /\$0\.50 of \$0\.25/);
    await crew.run(3, []);
    await crew.run(0, [], '--mock', '--budget', 'usd=0.01,tokens=1');
    await crew.run(2, [], '--budget', 'usd=lots');
  });

  it('pauses inside a review loop and repeats none of its calls', async () => {
    const crew = new Crew([loop('work')], { scripts: { 'b@work': turns(OBJECT, APPROVE) } });
    const spent = () =>
      crew.events('invocation_finished').reduce((sum, call) => sum + (call.visible_estimate_tokens ?? 0), 0);
    await crew.run(3, ['a@work'], '--budget', 'tokens=1');
    await crew.run(3, ['b@work'], '--budget', `tokens=${spent() + 1}`);
    await crew.run(3, ['a@work'], '--budget', `tokens=${spent() + 1}`);
    await crew.run(0, ['b@work'], '--budget', `tokens=${spent() + 1}`);
    assert.match(crew.prompt('a@work', 2), /Fault 1/);
  });

  it('counts the minutes of work, and not those of waiting', () => {
    const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
    const state = reduce(initialState({ startedAt: 0 }, {}, {}), [
      { event_type: 'workflow_started', timestamp: ago(5000) },
      { event_type: 'workflow_paused', reason: 'gate', message: '', timestamp: ago(4990) },
      { event_type: 'workflow_started', kept: [], timestamp: ago(20) },
    ]);
    assert.doesNotThrow(() => new Spending({ minutes: 40 }, state).check());
    assert.throws(() => new Spending({ minutes: 29.5 }, state).check(), /minutes budget is spent/);
  });
});
