import assert from 'node:assert/strict';
import { CONFIG, checkProblems, FLOW, flow, Marked, sections } from '../../support/marked';

const using = (text, provider = 'x', more = '') => ({
  [FLOW]: flow(`- {id: a, mode: parallel, providers: [${provider}]}`, sections('a'), more),
  [CONFIG]: text,
});
const agent = (fields, ...rest) => using(`version: "1.0"\nagents:\n  x: {${fields}}`, ...rest);
const withSettings = (text) => `version: "1.0"\nagents: {x: {cli_cmd: [x]}}\nsettings: ${text}`;
const invoker = (text) => `{integrations: {invoker: {${text}}}}`;

describe('config.yml', () => {
  it('is read as people save and type it', () => {
    const text =
      '\uFEFF\r\nversion: 1.0  \r\nagents:\r\n  " x ":\r\n    cli_cmd: [sleep, 0.10]\r\n    prompt_transport: " STDIN "\r\n    max_retries: "2"\r\n    environment: {DEBUG: true, N: 007}\r\nsettings:\r\n';
    const x = checkProblems(using(text)).project.config.agents.get('x');
    assert.deepEqual([x.cli_cmd, x.max_retries, x.environment], [['sleep', '0.10'], 2, { DEBUG: 'true', N: '007' }]);
    assert.deepEqual([x.retry_delay_seconds, x.invocation_idle_timeout_seconds], [300, 1800]);
  });

  it('still knows its agents when another part is wrong', () => {
    checkProblems(using('«agents»: {x: {cli_cmd: [x]}}'), `missing-key:"1.0"`);
    checkProblems(using('version: "1.0"\n«agent»: {x: {cli_cmd: [x]}}'), 'unknown-key');
    checkProblems(using('«»'), 'invalid-value');
    assert.equal(new Marked(using('agents: [')).load().problems.length, 1);
  });

  it('does not blame the workflow for a slip in the settings', () => {
    const files = using(
      withSettings('{workspace: {enabeld: true}, integrations: {invoker: {implementation: mokc}}}'),
      'x',
      'worktrees: {w: {kind: snapshot}}',
    );
    const { problems } = new Marked(files).load({ missingPrograms: 'error' });
    assert.deepEqual(
      problems.map(({ code }) => code),
      ['unknown-key', 'invalid-value'],
    );
  });

  for (const fields of [
    '«cli_cmd»: []',
    'cli_cmd: «claude -p»',
    'cli_cmd: [x, «" "»]',
    'cli_cmd: [x], provider_kind: «cursor»',
    'cli_cmd: [x], model_arg: «""»',
    'cli_cmd: [x], prompt_transport: «argv»',
    'cli_cmd: [x], «environment»: {A=B: c}',
    'cli_cmd: [x], max_retries: «-1»',
    'cli_cmd: [x], retry_delay_seconds: «.inf»',
    'cli_cmd: [x], retry_on_exit_codes: [«256»]',
    'cli_cmd: [x], invocation_timeout_seconds: «0»',
    'cli_cmd: [x], quota_retry_max_attempts: «0»',
    'cli_cmd: [x], «pricing»: {total: 1, input: 1}',
  ]) {
    it(`refuses the agent ${fields}`, () => checkProblems(agent(fields), 'invalid-value'));
  }

  for (const [text, expected = 'invalid-value'] of [
    ['{max_concurrent_nodes: «0»}'],
    ['{max_expanded_nodes: «"5"»}'],
    ['{sequential_consensus_on_exhaustion: «stop»}'],
    ['{«token_budget»: {fail_threshold_chars: 10}}', 'token-budget'],
    ['{«memory»: {}}', 'unknown-key'],
    ['{workspace: {enabled: «"true"»}}'],
    ['{workspace: {enabled: true, cache_root: «cache»}}'],
    ['{workspace: {setup_profiles: {p: {run: [«npm ci»]}}}}'],
    ['{workspace: {«disk»: {warn_free_bytes: 1, fail_free_bytes: 2}}}'],
    ['{integrations: {«ui»: {options: {}}}}', 'missing-key'],
    ['{integrations: {ui: {implementation: tmux, options: {log_tail_lines: «201»}}}}'],
    [invoker('implementation: cli, options: {«seed»: 1}'), 'unknown-key'],
    [invoker('implementation: mock, options: {output_mode: «file»}')],
    [invoker('implementation: mock, options: {fail_when: [«{}»]}')],
    [invoker('implementation: «"pkg.mod:Invoker"»'), 'python-plugin'],
    [invoker('implementation: cli, options: {providers: {«mine»: {implementation: "m:X"}}}'), 'python-plugin'],
  ]) {
    it(`refuses the settings ${text}`, () => checkProblems(using(withSettings(text)), expected));
  }

  it('maps the official Ollama plug-in to the built-in agent', () => {
    const plugin = 'implementation: cli, options: {providers: {ollama: {implementation: "crewplane_ollama:OLLAMA"}}}';
    checkProblems(using(withSettings(invoker(plugin))));
  });

  it('warns of prompts in the process list and of an ignored model flag', () => {
    checkProblems(agent('cli_cmd: [x], prompt_transport: «argv», prompt_transport_arg: -p'), 'argv-prompt');
    checkProblems(agent('cli_cmd: [x], provider_kind: codex, model_arg: «-m»'), 'ignored-key');
  });

  const SECRET = 'sk-Zq81fake77';
  for (const entry of [
    `cli_cmd: ${SECRET}`,
    `cli_cmd: [x]\n    provider_kind: ${SECRET}`,
    `cli_cmd: [x]\n    environment: {KEY:${SECRET}}`,
    `cli_cmd: [x]\n    ${SECRET}: 1`,
    `environment: {${SECRET}: a, ${SECRET}: b}`,
    `cli_cmd: "x" ${SECRET}`,
    `cli_cmd: !${SECRET} x`,
    `cli_cmd: !a!${SECRET} x`,
    `cli_cmd: |${SECRET}`,
    `cli_cmd: *${SECRET}`,
    `cli_cmd: "\\U${SECRET}"`,
    `cli_cmd: [x]]${SECRET}`,
    `cli_cmd: [pi, --session=${SECRET}]\n    provider_kind: pi`,
    `cli_cmd: [o, ${SECRET}]\n    provider_kind: ollama\n    default_model: m`,
    `cli_cmd: [x]\nsettings: ${invoker(`implementation: ${SECRET}`)}`,
  ]) {
    it(`does not echo the value in ${JSON.stringify(entry)}`, () => {
      const { problems, graph } = new Marked(using(`version: "1.0"\nagents:\n  x:\n    ${entry}\n`)).load();
      assert.equal(graph, undefined);
      assert.doesNotMatch(problems.map(({ message }) => message).join(), /Zq81/);
    });
  }
});

describe('a workflow against its agents', () => {
  const effort = '{provider: x, reasoning: «high»}';

  it('knows agents by their exact names', () => {
    checkProblems(agent('cli_cmd: [x]', '«Claude»'), "unknown-provider:Did you mean 'claude'");
  });

  it('passes reasoning only where it cannot conflict', () => {
    checkProblems(
      agent('cli_cmd: [x], provider_kind: claude, extra_args: [--settings, .]', '{provider: x, reasoning: high}'),
    );
    for (const fields of [
      'cli_cmd: [x]',
      'cli_cmd: [x, --], provider_kind: claude',
      'cli_cmd: [x, --effort=low], provider_kind: claude',
      `cli_cmd: [x, --settings, '{"effortLevel": "low"}'], provider_kind: claude`,
      'cli_cmd: [x], provider_kind: claude, environment: {CLAUDE_CODE_EFFORT_LEVEL: low}',
      'cli_cmd: [x, -c, model_reasoning_effort=low], provider_kind: codex',
    ])
      checkProblems(agent(fields, effort), 'reasoning');
  });

  it('keeps the rules of each kind', () => {
    for (const fields of [
      'cli_cmd: [pi, --continue], provider_kind: pi',
      'cli_cmd: [pi, --mode, json], provider_kind: pi',
      'cli_cmd: [opencode], provider_kind: opencode',
      'cli_cmd: [opencode, run, --agent, a, --agent, b], provider_kind: opencode',
      'cli_cmd: [dsh, --profile, headless], provider_kind: deepseek',
    ])
      checkProblems(using(`version: "1.0"\nagents:\n  «x»: {${fields}}`), 'agent-kind');
  });

  it('looks for the programs that it uses, unless the mock answers', () => {
    const marked = new Marked(
      using('version: "1.0"\nagents: {x: {cli_cmd: [env, A=1, no-such-cli]}, y: {cli_cmd: [nor-this]}}'),
    );
    const { problems } = marked.load({ missingPrograms: 'error' });
    assert.match(problems.map(({ message }) => message).join('\n'), /^[^\n]*no-such-cli[^\n]*$/);
    assert.deepEqual(marked.load({ missingPrograms: 'error', mock: true }).problems, []);
  });

  it('needs prices for a dollar budget', () => {
    checkProblems(agent('cli_cmd: [x]', '«x»', 'budget: {usd: 0.5}'), 'budget');
    checkProblems(agent('cli_cmd: [x], pricing: {total: 1}', 'x', 'budget: {usd: 0.5}'));
  });
});
