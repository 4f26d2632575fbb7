import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { core, FakeAgents } from './fakes';

function setUp(entries = {}) {
  const project = new FakeAgents(entries);
  for (const name of ['claude', 'codex', 'gemini', 'copilot', 'opencode', 'kilo', 'pi']) project.install(name, '');
  const git = (...args: string[]) => execFileSync('git', args, { cwd: project.root, env: project.env });
  git('init', '-q');
  project.write({ '.gitignore': '*.local.*\n.env\n' });
  const put = (name: string, text: string) =>
    project.write({ [name.replace('~', path.relative(project.root, project.env.HOME))]: text });
  return { project, git, put, take: (name: string) => core.agentFingerprint(project.open(), name) };
}

describe("an agent's fingerprint", () => {
  for (const [agent, file, text] of [
    ['claude', 'CLAUDE.local.md', 'Be brief'],
    ['claude', '../CLAUDE.md', 'Be brief'],
    ['claude', '~/.claude/CLAUDE.md', 'Be brief'],
    ['claude', '~/.claude/rules/web/style.md', 'Be brief'],
    ['claude', '~/.claude/settings.json', '{"model": "opus"}'],
    ['claude', '.claude/settings.local.json', '{"env": {"ANTHROPIC_MODEL": "opus"}}'],
    ['codex', '~/.codex/AGENTS.md', 'Be brief'],
    ['codex', '~/.codex/config.toml', '[profiles.deep]\nmodel = "large"'],
    ['gemini', '~/.gemini/GEMINI.md', 'Be brief'],
    ['gemini', '.env', 'GEMINI_MODEL=flash'],
    ['copilot', '~/.copilot/copilot-instructions.md', 'Be brief'],
    ['opencode', '~/.config/opencode/opencode.jsonc', '{"model": "a/b", // mine\n}'],
    ['kilo', '~/.config/kilo/AGENTS.md', 'Be brief'],
    ['pi', '~/.pi/agent/settings.json', '{"defaultModel": "large"}'],
  ]) {
    it(`of ${agent} changes with ${file}`, () => {
      const { project, put, take } = setUp();
      delete project.env.XDG_CONFIG_HOME;
      const before = take(agent);
      put(file, text);
      assert.notDeepEqual(take(agent), before);
    });
  }

  for (const [agent, file, text] of [
    ['claude', '.claude/settings.local.json', '{"permissions": {"allow": ["Bash(ls)"]}}'],
    ['claude', '~/.codex/AGENTS.md', 'For another agent'],
    ['codex', '~/.codex/config.toml', '[projects."/shop"]\ntrust_level = "trusted"'],
    ['copilot', '~/.copilot/config.json', '// Managed\n{"firstLaunchAt": "today"}'],
    ['gemini', '.env', 'PORT=80'],
    ['pi', '~/.pi/agent/settings.json', '{"lastChangelogVersion": "2"}'],
  ]) {
    it(`of ${agent} ignores ${text.slice(0, 16).trim()} in ${file}`, () => {
      const { put, take } = setUp();
      const before = take(agent);
      put(file, text);
      assert.deepEqual(take(agent), before);
    });
  }

  it('follows the variables that choose a model, and no key', () => {
    const { project, take } = setUp({ plain: { cli_cmd: ['claude', '-p'] }, own: { cli_cmd: ['sh'] } });
    for (const agent of ['claude', 'plain', 'own']) {
      const before = take(agent);
      project.env.ANTHROPIC_API_KEY = agent;
      assert.deepEqual(take(agent), before);
      project.env.ANTHROPIC_MODEL = agent;
      assert.notDeepEqual(take(agent), before);
    }
  });

  it('follows imports, also in a circle', () => {
    const { put, take } = setUp();
    put('CLAUDE.md', 'See @~/mine.md');
    put('~/mine.md', 'One, and @mine.md');
    const before = take('claude');
    put('~/mine.md', 'Two');
    assert.notDeepEqual(take('claude'), before);
  });

  it("follows the text of a program and its scripts, and neither their times nor the program's log", () => {
    const { project, put, take } = setUp({
      bot: { cli_cmd: ['pi', '-u', '.crewplane/bot.py', '--log', '../bot.txt'] },
    });
    put('.crewplane/bot.py', 'one');
    const first = take('bot');
    put('../bot.txt', 'called');
    fs.utimesSync(project.path('.crewplane/bot.py'), 1, 1);
    assert.deepEqual(take('bot'), first);
    put('.crewplane/bot.py', 'two');
    const second = take('bot');
    assert.notDeepEqual(second, first);
    project.install('pi', 'echo newer');
    assert.notDeepEqual(take('bot'), second);
  });

  it("keeps the project's code apart, tracked yet or not", () => {
    const { git, put, take } = setUp();
    const before = take('claude');
    put('CLAUDE.md', 'Be brief');
    const after = take('claude');
    assert.deepEqual(after, before);
    git('add', '-A');
    assert.deepEqual(take('claude'), after);
  });
});
