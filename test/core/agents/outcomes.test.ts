import assert from 'node:assert/strict';
import { costOf } from '../../../src/core/agents/usage';
import { isAlive } from '../../support/project';
import { core, FakeAgents, printing } from './fakes';

const RESULT = { type: 'result', result: 'The answer.', session_id: 'one' };
const RETRY_401 = { type: 'system', subtype: 'api_retry', error_status: 401, error: 'authentication_failed' };
const delta = (text: string) => ({ type: 'stream_event', event: { delta: { text } } });
const claude = (script: string, call = {}) => new FakeAgents().install('claude', script).call('claude', call);
const custom = (script: string, entry = {}) =>
  new FakeAgents({ agent: { cli_cmd: ['sh', '-c', script], ...entry } }).call('agent');

describe('the outcome of a call', () => {
  for (const [script, kind, message] of [
    ['echo " "', 'blank_answer', /blank/],
    ['exit 3', 'unknown_provider_error', /^Exit code 3: it printed nothing/],
    ['echo half; echo "Error: it broke" >&2; exit 1', 'provider_error', /^Exit code 1: Error: it broke/],
    ['echo "Login required" >&2; exit 1', 'auth_or_permission', /Login/],
    ['echo "No API key found."; echo "See docs.md"; exit 1', 'auth_or_permission', /No API key/],
    ['echo "context window exceeded; prompt is too long"; exit 1', 'provider_session_context_exhausted', /context/],
    ['echo "permission denied: cache"; echo "rate limit exceeded"; exit 1', 'quota_or_rate_limit', /Exit code 1/],
    [`echo "You've hit your usage limit. Try again in 2h."`, 'quota_or_rate_limit', /usage limit/],
    ['echo "429 Too Many Requests"', 'quota_or_rate_limit', /429/],
    ['echo half; kill -9 $$', 'provider_error', /SIGKILL/],
  ]) {
    it(`is ${kind} after: ${script}`, async () => {
      const { failure } = await custom(script);
      assert.equal(failure?.code, kind);
      assert.match(failure.message, message);
    });
  }

  it('is an answer that merely talks about limits', async () => {
    for (const text of [
      'The client is rate limited here, so add a retry.',
      'Rate limit exceeded errors are now retried.',
      'Quota exceeded: uploads above it get a 413. The README says so.',
      'Too many requests: the endpoint responds with 429 and Retry-After.',
      'When the daily limit is reached, the banner appears.',
      'Done. Users who hit the limit see: Try again in 5 minutes.',
      'The recursion limit was exceeded.',
      'fix: retry when rate limit exceeded',
      'feat(api): report quota exceeded',
      'Back off on rate limit exceeded',
      'Error handling for 429 Too Many Requests is in place.',
      'The banner reads:\n\nYou have reached your usage limit.',
      'No usage of the old API is left.',
      'No credits are charged for a failed call.',
    ])
      assert.equal((await custom(`echo "${text}"`)).failure, undefined);
  });

  for (const notice of [
    "You're out of credits · resets 9pm (Europe/Oslo)",
    'Weekly limit reached ∙ resets Mon 9am',
    'Claude AI usage limit reached|1804078800',
    'Credit balance is too low',
    "I'll start by reading the code.\n\nYou've hit your usage limit. Upgrade to continue.",
    "I added a.ts\nYou've hit your limit · resets 3pm\n/upgrade to increase your usage limit.",
    "I'm sorry, you've reached your usage limit. Please try again later.",
    '{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}',
    "Quota exceeded for quota metric 'Pro Requests' and limit 'Requests per day' of service 'x' for consumer 'y'.",
    'Sorry, you have exceeded your premium request allowance. Please wait for it to renew.',
    'You exceeded your current quota, please check your plan and billing details.',
    "You've used all your free messages for today. Upgrade to continue.",
    'Your monthly spending cap has been reached.\nContact your admin.',
    'API Error: 429 {"type":"error","error":{"type":"rate_limit_error"}}',
    "I read the cart and began on the total.\n\nYou've hit your limit · resets 3pm",
  ]) {
    it(`is a spent quota, whatever the exit code, after: ${notice.replaceAll('\n', ' ')}`, async () => {
      for (const code of [0, 1]) {
        const { failure } = await custom(`echo "$NOTICE"; exit ${code}`, { environment: { NOTICE: notice } });
        assert.equal(failure?.code, 'quota_or_rate_limit');
      }
    });
  }

  it("is no spent quota where the project's own tests or code speak of one", async () => {
    for (const OUTPUT of [
      'AssertionError: expected "Rate limit exceeded" to equal "ok"',
      '  ✗ answers 429 Too Many Requests when rate limited',
      'src/quota.ts:12:3 error: "quota exceeded" is never used',
      'Error: 429 Too Many Requests\nTests: 1 failed, 8 passed',
      'Error: CPU time limit exceeded',
      'FAILED tests/api.py::test_throttle - status 429',
    ]) {
      const { failure } = await custom('echo "$OUTPUT"; exit 1', { environment: { OUTPUT } });
      assert.equal(failure.code, 'provider_error', OUTPUT);
    }
  });

  it("keeps the answer when a background task's turn follows it", async () => {
    const later = (result: string) => ({ ...RESULT, result, origin: { kind: 'task-notification' } });
    assert.equal((await claude(printing(RESULT, later('It ended.'), later('')))).answer, 'The answer.\n\nIt ended.');
    const plan = '1. Do it\n\nPLAN READY';
    assert.equal((await claude(printing({ ...RESULT, result: plan }, later('It ended.')))).answer, plan);
  });

  it('is the answer of a CLI that then stays, unless a sub-agent or a wrapper is still at work', async () => {
    const staying = (program: string, ...events: object[]) =>
      new FakeAgents({ agent: { cli_cmd: [program], provider_kind: 'claude', invocation_idle_timeout_seconds: 1.5 } })
        .install(program, `${printing(...events)}sleep 600`)
        .call('agent');
    const task = { type: 'system', subtype: 'task_started', task_id: 'a', task_type: 'local_agent' };
    const calls = await Promise.all([
      claude(`${printing(RESULT)}sleep 600`),
      staying('claude', { ...task, task_type: 'local_bash' }, RESULT),
      staying('claude', task, RESULT),
      staying('wrapper', RESULT),
    ]);
    assert.deepEqual(
      calls.map(({ answer, failure }) => failure?.code ?? answer),
      ['The answer.', 'The answer.', 'timeout', 'timeout'],
    );
  });

  it("is a time-out at the call's own limit, in place of the agent's", async () => {
    const project = new FakeAgents({ slow: { cli_cmd: ['sleep', '600'], invocation_timeout_seconds: 0.01 } });
    core.connectEditorModel((_request, _onText, signal) => new Promise((end) => signal.addEventListener('abort', end)));
    for (const name of ['slow', 'vscode'])
      assert.deepEqual((await project.call(name, { timeoutSeconds: 0.2 })).failure, {
        code: 'timeout',
        message: 'Timed out after 0.2 s',
        remedy: "If it needs longer, raise the stage's 'timeout_seconds'.",
      });
    core.connectEditorModel(undefined);
  });

  it('is read from a wrapper that answers as Crewplane expects', async () => {
    for (const [provider_kind, script] of Object.entries({
      claude: `printf '{\\n"result": "Yes"\\n}'`,
      gemini: `echo '{"response": "Yes"}'`,
      codex: 'printf Yes > "$2"',
      copilot: 'printf Yes',
      pi: 'printf Yes',
    })) {
      const { answer, failure } = await custom(script, { provider_kind });
      assert.deepEqual([answer.trim(), failure], ['Yes', undefined], provider_kind);
    }
  });

  it('is stderr, with a notice, where a custom command prints nothing else', async () => {
    const { answer, events } = await custom('echo there >&2');
    assert.deepEqual([answer, events.map(({ type }) => type)], ['there\n', ['notice']]);
  });

  it('fails on an error event or a missing closing event, although the exit code is 0', async () => {
    assert.equal((await claude(printing({ ...RESULT, is_error: true }))).failure.message, 'The answer.');
    const { failure, answer } = await claude(printing(delta('Half an')));
    assert.deepEqual([failure.code, answer], ['malformed_provider_output', 'Half an']);
  });

  it('takes no text that the agent merely read for the cause, however long the log', async () => {
    const read = JSON.stringify({ type: 'user', text: 'Error: rate limit exceeded' });
    const { failure } = await claude(`yes '${read}' | head -n 25000; echo crashed >&2; exit 1`);
    assert.deepEqual([failure.code, failure.message], ['provider_error', 'Exit code 1: crashed']);
  });

  it('bears unknown events, stray lines and a cut-off last line, and logs them', async () => {
    const project = new FakeAgents().install(
      'claude',
      `echo hello; ${printing(delta('x'), { type: 'novel' }, RESULT)}printf '{"ty'`,
    );
    const { answer, failure } = await project.call('claude', { logFile: project.path('call.log') });
    assert.deepEqual([answer, failure], ['The answer.', undefined]);
    assert.match(project.read('call.log'), /skipped unknown events: novel/);
  });

  it('is exact text when characters are split between chunks', async () => {
    const script = `for byte in 303 251 346 227 245 360 237 230 200; do printf "\\\\$byte"; sleep 0.01; done`;
    assert.equal((await custom(script)).answer, 'é日😀');
  });

  it('has secrets masked in answer, events and log, also when split', async () => {
    const script = 'printf "is zq81-fa"; sleep 0.05; echo "ke-77-long"; echo $MY_TOKEN >&2';
    const project = new FakeAgents({
      agent: { cli_cmd: ['sh', '-c', script], environment: { MY_TOKEN: 'zq81-fake-77-long' } },
    });
    const result = await project.call('agent', { logFile: project.path('call.log') });
    assert.match(result.answer, /^is \S+/);
    assert.doesNotMatch(JSON.stringify(result) + project.read('call.log'), /zq81|77-long/);
  });

  it('is a login failure as soon as a 401 repeats, and none where the token was renewed', async () => {
    const { failure } = await claude(`${printing(RETRY_401, RETRY_401)}sleep 600`);
    assert.deepEqual([failure.code, /claude auth login/.test(failure.remedy)], ['auth_or_permission', true]);
    const renewed = await claude(printing(RETRY_401, delta('The '), RETRY_401, delta('answer.'), RESULT));
    assert.equal(renewed.failure, undefined);
  });

  for (const [limit, message] of [
    ['invocation_timeout_seconds', 'Timed out after 0.3 s'],
    ['invocation_idle_timeout_seconds', 'Timed out after 0.3 s without output'],
  ]) {
    it(`is a time-out, never retried, under ${limit}`, async () => {
      const entry = { [limit]: 0.3, max_retries: 3, retry_delay_seconds: 0, retry_on_output_contains: ['half'] };
      const project = new FakeAgents({ agent: { cli_cmd: ['sh', '-c', 'echo half; sleep 600'], ...entry } });
      const { failure, attempts } = await project.call('agent', { beforeRetry: async () => {} });
      assert.deepEqual([failure.code, failure.message, attempts], ['timeout', message, 1]);
    });
  }

  it('is a cancel that leaves nothing running, not even in another process group', async () => {
    const cancel = new AbortController();
    const project = new FakeAgents({ agent: `setsid sh -c 'echo $$; exec sleep 600' & wait` });
    const { failure, answer } = await project.call('agent', { signal: cancel.signal, onEvent: () => cancel.abort() });
    assert.equal(failure.code, 'cancelled');
    assert.ok(Number(answer) > 0 && !isAlive(Number(answer)));
  });
});

describe('cost', () => {
  const usage = { input: 1000, cached: 400, cacheWrite: 100, output: 50, reasoning: 30 };
  const estimate = { input: 10, output: 20 };
  for (const [title, reported, pricing, microdollars, confidence] of [
    ['is unknown without prices', usage, {}, undefined, 'none'],
    ['is what the agent reports', { ...usage, costUsd: 0.5 }, { total: 1 }, 500_000, 'full'],
    ['leaves unpriced buckets inside input and output', usage, { input: 2, output: 8 }, 2400, 'full'],
    [
      'takes priced buckets out first',
      usage,
      { input: 2, cached_input: 1, cache_write: 3, output: 8, reasoning: 4 },
      1980,
      'full',
    ],
    ['takes one price for all', usage, { total: 2 }, 2100, 'full'],
    ['falls back on the visible text', undefined, { input: 2, output: 8 }, 180, 'partial'],
    ['is unknown where no priced bucket is known', undefined, { cached_input: 2 }, undefined, 'none'],
  ]) {
    it(title, () => {
      const cost = costOf(reported, pricing, estimate);
      assert.deepEqual([cost.usd && Math.round(cost.usd * 1e6), cost.confidence], [microdollars, confidence]);
    });
  }
});
