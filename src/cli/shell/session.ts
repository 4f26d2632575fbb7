import { statSync } from 'node:fs';
import { UserError } from '../../core/errors';
import { resolveFrom, unlessMissing } from '../../core/files';
import { findProjectRoot } from '../../core/project';
import { currentProject } from '../../core/service/locate';
import type { Project, UserCommand } from '../../core/service/model';
import {
  Conversation,
  checkEffort,
  commandTurn,
  gatherContext,
  loadUserCommands,
  openProject,
  type TurnSettings,
  wantedAgent,
} from '../../core/service/prompts';
import { allowCommands } from '../../core/service/setup';
import { nearest } from '../../core/text';
import { reportContext } from '../ask-input';
import { answer, howToAllow, type Question, say, usesColour } from '../terminal';
import { showTurn } from '../turn';
import type { History } from './history';
import { mentionedFiles } from './mentions';

/** Split at spaces, except within quotes. */
function wordsOf(text: string): string[] {
  return Array.from(text.matchAll(/"([^"]*)"(?!\S)|'([^']*)'(?!\S)|\S+/g), (match) => match[1] ?? match[2] ?? match[0]);
}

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
    run: {
      usage: '[file] [flags]',
      help: 'Run a workflow, as crewdeck run does',
      run: (words, signal) => this.runWorkflow(words, signal),
    },
    undo: {
      usage: '',
      help: 'Undo the latest turn or run',
      run: async () => (await import('../changes')).undo('latest', undefined, false, {}),
    },
    clear: { usage: '', help: 'Clear the screen', run: () => process.stdout.write('\u001b[2J\u001b[H') },
    history: {
      usage: '',
      help: 'Show what you typed lately',
      run: () => answer(this.history.lines.slice(-50).join('\n')),
    },
    quit: { usage: '', help: 'Leave', run: () => Object.assign(this, { ended: true }) },
    exit: { usage: '', help: 'Leave', run: () => Object.assign(this, { ended: true }) },
  };

  /** `ask` is absent where the lines are piped in. */
  constructor(
    agent: string | undefined,
    private readonly history: History,
    private readonly ask: Question | undefined,
  ) {
    this.agent = wantedAgent(this, agent);
  }

  /** Read afresh each time, so that an edited config applies at once. */
  get project(): Project {
    return openProject({ root: this.root });
  }

  private get settings(): TurnSettings {
    return { agent: this.agent, effort: this.effort, plan: this.plan };
  }

  async handle(line: string, signal: AbortSignal): Promise<void> {
    if (!line.startsWith('/')) return this.send(line, line, signal);
    const name = /^\/(\S*)/.exec(line)?.[1] ?? '';
    const argument = line.slice(name.length + 1).trim();
    if (!name) return;
    if (Object.hasOwn(this.commands, name)) return void (await this.commands[name]?.run(argument, signal));
    const own = this.userCommands().find((command) => command.name === name);
    // Only the arguments can name files: a project's command must not be able to send along @~/.ssh/id_rsa.
    if (own) {
      const { request, ...settings } = commandTurn(own, wordsOf(argument), { defaults: this.settings });
      return this.send(request, argument, signal, settings);
    }
    const meant = nearest(name, this.commandNames());
    say(`[unknown] /${name}.${meant ? ` Did you mean /${meant}?` : ''} /help lists the commands.`);
  }

  commandNames(): string[] {
    return [...Object.keys(this.commands), ...this.userCommands().map(({ name }) => name)];
  }

  warnOfSkippedCommands(): void {
    for (const warning of loadUserCommands(this.root, Object.keys(this.commands)).warnings) say(warning, 'yellow');
  }

  private userCommands(): UserCommand[] {
    return loadUserCommands(this.root, Object.keys(this.commands)).commands;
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
    if (name) this.agent = this.project.agents.get(name).name;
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
    this.warnOfSkippedCommands();
  }

  private async runWorkflow(words: string, signal: AbortSignal): Promise<void> {
    process.chdir(this.root);
    await (await import('./run-command')).runFromShell(wordsOf(words), this.plan, signal, this.ask);
  }

  /** `typed` is the part of the request in which `@` names files. */
  private async send(request: string, typed: string, signal: AbortSignal, settings = this.settings): Promise<void> {
    const { agent, effort, plan = false } = settings;
    if (!agent) throw new UserError('no active agent. Set one with /agent <name>');
    const { project, conversation } = this;
    const { sources, warnings } = mentionedFiles(typed, this.root);
    for (const warning of warnings) say(warning, 'yellow');
    const context = await gatherContext(project, sources);
    reportContext(context);
    const display = {
      quiet: !this.ask,
      markdown: usesColour(process.stdout),
      showThinking: this.showThinking,
      stream: true,
    };
    const { deniedCommands } = await showTurn(
      project,
      {
        agent,
        request,
        context: context.blocks,
        plan,
        explore: true,
        effort,
        display,
        signal,
        ask: this.ask,
      },
      conversation,
    );
    if (await this.allow([...new Set(deniedCommands)], signal))
      await this.send('The commands that were denied are now allowed. Continue.', '', signal, settings);
  }

  private async allow(denied: readonly string[], signal: AbortSignal): Promise<boolean> {
    if (!this.ask) for (const command of denied) say(howToAllow(command), 'dim');
    if (!this.ask || !denied.length) return false;
    const named = denied.map((command) => `'${command}'`).join(' and ');
    const reply = await this.ask(`Allow ${named} in this project, and continue? [y/N] `, signal);
    if (!/^y(es)?$/i.test(reply ?? '')) return false;
    allowCommands(this.root, denied);
    return true;
  }
}
