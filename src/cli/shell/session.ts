import { statSync } from 'node:fs';
import { openAgents } from '../../core/agents/open';
import type { Agents } from '../../core/agents/registry';
import { UserError } from '../../core/errors';
import { resolveFrom, unlessMissing } from '../../core/files';
import { gatherContext } from '../../core/plan/context';
import { Conversation } from '../../core/plan/conversation';
import { loadUserCommands, renderUserCommand, type UserCommand } from '../../core/plan/user-commands';
import { allowCommands } from '../../core/preferences';
import { findProjectRoot } from '../../core/project';
import { listSome, nearest } from '../../core/text';
import { checkEffort, EFFORTS } from '../ask';
import { currentProject } from '../locate';
import { answer, type Question, say, usesColour } from '../terminal';
import { type Turn, takeTurn } from '../turn';
import { readHistory } from './history';
import { completePath, mentionedFiles } from './mentions';

interface Command {
  usage: string;
  help: string;
  run(argument: string, signal: AbortSignal): unknown;
}

/** The state of a shell, and what each line does to it. */
export class ShellSession {
  root = currentProject();
  agent: string | undefined;
  plan = false;
  ended = false;
  private effort: string | undefined;
  private showThinking = false;
  private conversation = new Conversation();

  private readonly commands: Record<string, Command> = {
    help: { usage: '', help: 'List the commands', run: () => this.help() },
    agent: {
      usage: '[name]',
      help: 'Show or change the agent; the conversation goes on',
      run: (name) => this.setAgent(name),
    },
    workspace: { usage: '<folder>', help: 'Change to another project', run: (folder) => this.changeProject(folder) },
    cd: { usage: '<folder>', help: 'The same as /workspace', run: (folder) => this.changeProject(folder) },
    plan: { usage: '', help: 'Turn plan mode on or off', run: () => this.toggle('plan', 'plan-mode') },
    effort: {
      usage: '[level|default]',
      help: 'Show or set the reasoning effort',
      run: (level) => this.setEffort(level),
    },
    think: {
      usage: '',
      help: "Show or hide the agent's reasoning",
      run: () => this.toggle('showThinking', 'show-thinking'),
    },
    new: { usage: '', help: 'End the conversation and start another', run: () => this.startOver() },
    run: { usage: '[file] [--mock]', help: 'Run a workflow', run: (words, signal) => this.runWorkflow(words, signal) },
    undo: {
      usage: '',
      help: 'Undo the latest turn or run',
      run: async () => (await import('../changes')).undo('latest', undefined, false, {}),
    },
    clear: { usage: '', help: 'Clear the screen', run: () => process.stdout.write('\u001b[2J\u001b[H') },
    history: { usage: '', help: 'Show what you typed lately', run: () => answer(readHistory().slice(-50).join('\n')) },
    quit: { usage: '', help: 'Leave', run: () => Object.assign(this, { ended: true }) },
    exit: { usage: '', help: 'Leave', run: () => Object.assign(this, { ended: true }) },
  };

  /** `ask` is absent where the lines are piped in. */
  constructor(
    agent: string | undefined,
    private readonly ask: Question | undefined,
  ) {
    this.agent = agent || process.env.CREWDECK_AGENT || this.agents.preferences.defaultAgent;
  }

  /** Read afresh each time, so that an edited config applies at once. */
  get agents(): Agents {
    return openAgents(this.root);
  }

  async handle(line: string, signal: AbortSignal): Promise<void> {
    if (!line.startsWith('/')) return this.send(line, signal);
    const name = /^\/(\S*)/.exec(line)?.[1] ?? '';
    const argument = line.slice(name.length + 1).trim();
    if (!name) return;
    if (Object.hasOwn(this.commands, name)) return void (await this.commands[name]?.run(argument, signal));
    const own = this.userCommands().find((command) => command.name === name);
    if (own)
      return this.send(renderUserCommand(own, argument.split(/\s+/).filter(Boolean)), signal, {
        agent: own.agent ?? this.agent,
        effort: own.effort ?? this.effort,
        plan: own.plan || this.plan,
      });
    const meant = nearest(name, this.commandNames());
    say(`[unknown] /${name}.${meant ? ` Did you mean /${meant}?` : ''} /help lists the commands.`);
  }

  complete(line: string): [string[], string] {
    const word = /\S*$/.exec(line)?.[0] ?? '';
    const among = (choices: readonly string[]): [string[], string] => [
      choices.filter((choice) => choice.startsWith(word)),
      word,
    ];
    if (word.startsWith('@'))
      return [
        completePath(this.root, word.slice(1)).map((file) => (file.includes(' ') ? `@"${file}"` : `@${file}`)),
        word,
      ];
    if (/^\/\S*$/.test(line)) return among(this.commandNames().map((name) => `/${name}`));
    if (line.startsWith('/agent ')) return among(this.agents.names);
    if (line.startsWith('/effort ')) return among([...EFFORTS, 'default']);
    return /^\/(cd|workspace|run) /.test(line) ? [completePath(this.root, word), word] : [[], word];
  }

  private userCommands(): UserCommand[] {
    return loadUserCommands(this.root, Object.keys(this.commands)).commands;
  }

  private commandNames(): string[] {
    return [...Object.keys(this.commands), ...this.userCommands().map(({ name }) => name)];
  }

  private help(): void {
    const rows = [
      ...Object.entries(this.commands).map(([name, { usage, help }]) => [`/${name} ${usage}`, help]),
      ...this.userCommands().map(({ name, vars, description }) => [`/${name} ${vars.join(' ')}`, description]),
    ];
    answer(
      [...rows, ['@path', 'Send a file along; @"a name with spaces" works too']]
        .map(([left = '', right]) => `  ${left.padEnd(26)}${right}`)
        .join('\n'),
    );
  }

  private toggle(field: 'plan' | 'showThinking', label: string): void {
    this[field] = !this[field];
    answer(`${label}: ${this[field]}`);
  }

  private setAgent(name: string): void {
    if (name) this.agent = this.agents.get(name).name;
    answer(`agent → ${this.agent ?? 'none'}`);
  }

  private setEffort(level: string): void {
    if (level) this.effort = level === 'default' ? undefined : checkEffort(level);
    answer(`effort → ${this.effort ?? 'default'}`);
  }

  private startOver(): void {
    this.conversation = new Conversation();
    answer('A new conversation begins.');
  }

  private changeProject(name: string): void {
    if (!name) throw new UserError('usage: /workspace <folder>');
    const folder = resolveFrom(this.root, name.replace(/^(["'])(.*)\1$/, '$2'));
    if (!unlessMissing(() => statSync(folder))?.isDirectory()) throw new UserError(`${folder} is not a folder.`);
    const root = findProjectRoot(folder);
    // One project's code must not follow the user into another.
    if (root !== this.root) this.conversation = new Conversation();
    this.root = root;
    process.chdir(root);
    answer(`workspace → ${root}`);
  }

  private async runWorkflow(words: string, signal: AbortSignal): Promise<number> {
    const has = (flag: string): boolean => words.split(/\s+/).includes(flag);
    const file = words.replace(/(^|\s)--(mock|force|resume)\b/g, '').trim();
    process.chdir(this.root);
    return (await import('../run')).run(
      file || undefined,
      { mock: has('--mock'), force: has('--force'), resume: has('--resume'), plan: this.plan, live: false },
      signal,
      this.ask,
    );
  }

  private async send(
    request: string,
    signal: AbortSignal,
    overrides: Partial<Pick<Turn, 'agent' | 'effort' | 'plan'>> = {},
  ): Promise<void> {
    const { agent, effort, plan } = { agent: this.agent, effort: this.effort, plan: this.plan, ...overrides };
    if (!agent) throw new UserError('no active agent. Set one with /agent <name>');
    const { agents, conversation } = this;
    const { files, warnings } = mentionedFiles(request, this.root);
    const context = await gatherContext(
      agents,
      files.map((file) => ({ kind: 'file', file })),
    );
    for (const warning of warnings) say(warning, 'yellow');
    if (context.masked.length) say(`Secrets were masked in: ${listSome(context.masked, 20)}.`, 'yellow');
    const display = {
      quiet: !this.ask,
      markdown: usesColour(process.stdout),
      showThinking: this.showThinking,
      stream: true,
    };
    const { deniedCommands } = await takeTurn(agents, {
      agent,
      request,
      context: context.blocks,
      plan,
      explore: true,
      effort,
      display,
      signal,
      conversation,
    });
    const denied = [...new Set(deniedCommands)];
    if (
      !denied.length ||
      !/^y/i.test(
        (await this.ask?.(
          `Allow ${denied.map((command) => `'${command}'`).join(' and ')} in this project, and continue? [y/N] `,
          signal,
        )) ?? '',
      )
    )
      return;
    allowCommands(this.root, denied);
    return this.send('The commands that were denied are now allowed. Continue.', signal, overrides);
  }
}
