import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { ANSWER, Crew, command, gate, loop, OBJECT, step, turns } from '../support/crew';

describe('steering', () => {
  it('retries a failed stage with a note and its partial answer', async () => {
    const crew = new Crew([step('one'), step('two', ['one']), command('test', ['two'], 'true')], {
      scripts: { 'a@two': turns('echo Half of it; exit 1', ANSWER) },
    });
    await crew.run(1, ['a@one', 'a@two']);
    await crew.run(0, ['a@two'], '--from', 'two', '--note', 'Skip the cache');
    assert.match(crew.prompt('a@two', 2), /Half of it[\s\S]*Skip the cache/);
    assert.match(await crew.run(1, [], '--from', 'test', '--note', 'Pass'), /no agent to steer/);
    await crew.run(2, [], '--note', 'For nobody');
  });

  it('keeps another agent, and results kept on request, through a pause', async () => {
    const crew = new Crew([step('one'), step('two', ['one']), gate('ok', ['two']), step('three', ['ok'])], {
      scripts: { 'a@two': 'exit 1' },
      prompts: { one: 'First wording' },
    });
    await crew.run(1, ['a@one', 'a@two']);
    crew.edit('.crewplane/workflows/main.task.md', 'First wording', 'Second wording');
    await crew.run(3, ['b@two'], '--from', 'two', '--agent', 'b');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@three']);
    await crew.run(1, ['a@one', 'a@two']);
  });

  it('goes on with a mock workflow in which one stage was given to a real agent', async () => {
    const crew = new Crew([step('one', [], { providers: ['mock'] }), gate('ok', ['one'])]);
    await crew.run(3, []);
    await crew.run(3, ['a@one'], '--from', 'one', '--agent', 'a');
    assert.doesNotMatch(await crew.expect(0, 'approve', 'latest', 'ok'), /--mock/);
    await crew.run(0, []);
    assert.match(crew.result('one'), /Answer of a@one/);
  });

  it('stays within --only through a pause', async () => {
    const crew = new Crew([step('one'), gate('ok', ['one']), step('two', ['ok'])]);
    await crew.run(3, ['a@one']);
    await crew.run(3, [], '--only', 'ok');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, []);
    await crew.run(0, ['a@two']);
  });

  it("sends a note into the agent's own session, and everything again where that is gone", async () => {
    const crew = new Crew([step('work', [], { providers: ['claude'] })]);
    crew.write({
      '../bin/claude': `#!/bin/sh
echo claude >> "$OUTSIDE/calls"
turn=$(grep -c . "$OUTSIDE/calls")
{ echo "$@"; cat; } > "$OUTSIDE/claude.$turn"
[ $turn = 3 ] && { echo 'No conversation found' >&2; exit 1; }
echo '{"type":"system","subtype":"init","session_id":"session-'$turn'"}'
echo '{"type":"result","session_id":"session-'$turn'","result":"Answer '$turn'"}'
`,
    });
    fs.chmodSync(crew.path('../bin/claude'), 0o755);
    crew.env.PATH = `${crew.path('../bin')}:${crew.env.PATH}`;
    await crew.run(0, ['claude']);
    await crew.run(0, ['claude'], '--from', 'work', '--note', 'Shorter');
    assert.match(crew.prompt('claude', 2), /--resume[ =]session-1[\s\S]*Shorter/);
    assert.doesNotMatch(crew.prompt('claude', 2), /STAGE:work/);
    await crew.run(0, ['claude', 'claude'], '--from', 'work', '--note', 'Longer');
    assert.match(crew.prompt('claude', 4), /STAGE:work[\s\S]*Answer 2[\s\S]*Longer/);
    assert.match(crew.result('work'), /Answer 4/);
  });
});

describe('--input', () => {
  const ASK = { id: 'ask', mode: 'input', source: '{{file:app.txt}}' };
  const front = { inputs: { request: 'ask' } };

  it('binds text or a file for one run, and holds through a pause', async () => {
    const crew = new Crew([ASK, gate('ok', ['ask']), step('work', ['ask', 'ok'])], {
      front,
      files: { '../brief': 'From a file' },
    });
    assert.match(await crew.run(1, [], '--input', 'reqest=x'), /request/);
    await crew.run(3, [], '--input', 'request=a=b {{env:HOME}}');
    await crew.expect(0, 'approve', 'latest', 'ok');
    await crew.run(0, ['a@work']);
    assert.match(crew.prompt('a@work', 1), /a=b \{\{env:HOME\}\}/);
    await crew.run(3, []);
    assert.equal(crew.result('ask'), 'one\n');
    await crew.run(3, [], '--input', 'request=@../brief');
    assert.equal(crew.result('ask'), 'From a file');
    assert.equal(crew.runKeys().length, 3);
  });

  it('holds for one more round', async () => {
    const crew = new Crew([ASK, loop('work', { needs: ['ask'] })], { front, scripts: { 'b@work': OBJECT } });
    await crew.run(1, ['a@work', 'b@work', 'a@work', 'b@work'], '--input', 'request=Add a cache');
    await crew.run(1, ['a@work', 'b@work'], '--one-more-round', 'work');
    assert.match(crew.prompt('a@work', 3), /Add a cache/);
  });
});
