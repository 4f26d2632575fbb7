import assert from 'node:assert/strict';
import { resetTime } from '../../../src/core/agents/quota';
import { FakeAgents, printing } from './fakes';

/** Calls an agent whose `script` knows the attempt as $N. A wait of over a second cancels the call in its place. */
async function retrying(script: string, entry = {}) {
  const project = new FakeAgents({ agent: { cli_cmd: ['tool'], retry_delay_seconds: 0, ...entry } });
  const cancel = new AbortController();
  const waits = [];
  const result = await project.install('tool', script).call('agent', {
    signal: cancel.signal,
    async beforeRetry({ reason, seconds }) {
      waits.push(`${reason} ${Math.round(seconds / 5) * 5}`);
      if (seconds > 1) cancel.abort();
    },
  });
  return { ...result, waits };
}

describe('retries', () => {
  const failsTwice = 'if [ $N -lt 3 ]; then echo "Flaky Network" >&2; exit 7; fi; echo done';

  it('need a listed exit code or phrase', async () => {
    assert.equal((await retrying(failsTwice, { max_retries: 5 })).attempts, 1);
    for (const rule of [
      { retry_on_exit_codes: [7] },
      { retry_on_stderr_contains: ['flaky network'] },
      { retry_on_output_contains: ['FLAKY'] },
    ]) {
      const { attempts, answer } = await retrying(failsTwice, { max_retries: 2, ...rule });
      assert.deepEqual([attempts, answer], [3, 'done\n']);
    }
  });

  it('fail once they are used up, even with exit code 0', async () => {
    const { attempts, failure } = await retrying('echo try later', {
      max_retries: 1,
      retry_on_output_contains: ['later'],
    });
    assert.equal(attempts, 2);
    assert.match(failure.message, /no retries are left/);
  });

  it('add up the tokens of every attempt', async () => {
    const turn = printing(
      { type: 'item.completed', item: { type: 'agent_message', text: 'again' } },
      { type: 'turn.completed', usage: { input_tokens: 10, output_tokens: 1 } },
    );
    const { usage } = await retrying(turn, {
      provider_kind: 'codex',
      max_retries: 2,
      retry_on_output_contains: ['again'],
    });
    assert.deepEqual([usage.input, usage.output], [30, 3]);
  });

  it('give Codex a free one when its model is at capacity', async () => {
    const failed = printing({ type: 'turn.failed', error: { message: 'Selected model is at capacity' } });
    assert.deepEqual((await retrying(`${failed}exit 1`, { provider_kind: 'codex' })).waits, ['capacity 5']);
  });
});

describe('a spent quota', () => {
  const spent = (text = '') => `echo "Quota exceeded. ${text}" >&2; exit 1`;

  it('is sat out without using up the retries', async () => {
    const script = `[ $N = 3 ] || { ${spent()}; }; echo done`;
    const { waits, answer } = await retrying(script, { quota_reached_retry_delay_seconds: 0 });
    assert.deepEqual([waits, answer], [['quota 0', 'quota 0'], 'done\n']);
  });

  for (const [title, script, entry, waits] of [
    ['waits the configured delay', spent(), {}, ['quota 300']],
    [
      'waits for a later reset, plus the floor',
      spent('Try again in 1h 5m.'),
      { quota_reset_sleep_floor_seconds: 20 },
      ['quota 3920'],
    ],
    ['fails where the reset is over five hours away', spent('Try again in 6 hours.'), {}, []],
    ['fails rather than reach the longest wait', spent(), { quota_retry_max_wait_seconds: 300 }, []],
    [
      'fails after the most attempts',
      spent(),
      { quota_reached_retry_delay_seconds: 0, quota_retry_max_attempts: 1 },
      ['quota 0'],
    ],
    [
      'is told by a configured phrase',
      'echo "Out of  CREDITS!"',
      { quota_reached_on_contains: ['out-of-credits'] },
      ['quota 300'],
    ],
    ['is not told by a vague one', 'echo "the limit"; exit 1', { quota_reached_on_contains: ['limit'] }, []],
  ])
    it(title, async () => assert.deepEqual((await retrying(script, entry)).waits, waits));

  it('fails a built-in agent at once, with the time to wait for', async () => {
    const project = new FakeAgents().install('claude', spent('Try again in 10m.'));
    const { attempts, failure } = await project.call('claude', { beforeRetry: async () => {} });
    assert.equal(attempts, 1);
    assert.match(failure.remedy, /^Wait until .*\d\d:\d\d/);
  });
});

describe('a reset time', () => {
  const now = Date.parse('2027-03-03T12:00:00Z');
  const local = (new Date(2027, 2, 3, 16, 10).getTime() - now) / 1000;
  for (const [text, seconds] of [
    ['Rate limit: retry after 90s', 90],
    ['Retry-After: 30', 30],
    ['Please try again in 250ms.', 0.25],
    ['Please retry in 26.5s.', 26.5],
    ['Your quota will reset after 2h5m3s.', 7503],
    ['Try again in 1 day, 2 hours and 3 minutes', 93_780],
    ['Quota exceeded\nresets in 5 minutes', 300],
    ['Limit will reset at 2027-03-03T13:00:00Z', 3600],
    ['or try again at Mar 3rd, 2027 4:10 PM.', local],
    ['Your limit will reset at 4pm (Europe/Oslo).', 10_800],
    ["You've hit your limit · resets 11:30am (UTC)", 84_600],
    ['{"resetsAt":1804078800}', 3600],
    ['usage limit reached|1804078800000', 3600],
    ['retry after 10s; quota will reset after 1h', 3600],
    ['retry after 10s\nquota will reset after 1h', 3600],
    ['Try again after 2027-03-03T13:00:00Z', 3600],
    ['Quota exceeded for 5 models', undefined],
    ['Limit will reset at 4pm (No/Where)', undefined],
  ]) {
    it(`is read from ${JSON.stringify(text)}`, () =>
      assert.equal(resetTime(text, now), seconds && now + seconds * 1000));
  }
});
