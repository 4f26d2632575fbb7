import { type Command, InvalidArgumentError, Option } from 'commander';
import type { BranchRequest } from '../core/service/model';

export interface AskOptions extends BranchRequest {
  agent?: string;
  agents?: string;
  prompt?: string;
  model?: string;
  quiet?: boolean;
  verbose?: boolean;
  markdown?: boolean;
  color?: boolean;
  plan?: boolean;
  explore?: boolean;
  effort?: string;
  showThinking?: boolean;
  dryRun?: boolean;
  estimate?: boolean;
  save?: string;
  stream?: boolean;
  wait?: boolean;
  timeout?: number;
  maxTurns?: number;
  withGitDiff?: boolean;
  withGitStaged?: boolean;
  withGitBranch?: boolean;
  withGitStatus?: boolean;
  withGitLog?: boolean;
  withFile?: string[];
  withCmd?: string[];
  paste?: boolean;
  attach?: string[];
  mcp?: string[];
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function seconds(value: string): number {
  if (!value.trim() || !(Number(value) >= 0)) throw new InvalidArgumentError('It must be a number, 0 or more.');
  return Number(value);
}

export function count(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError('It must be a whole number, 0 or more.');
  return Number(value);
}

function withBranchOptions(command: Command): Command {
  return command
    .option('--branch <name>', 'work on a new branch, in a checkout of its own')
    .option('--base <ref>', 'where that branch starts; by default HEAD')
    .option('--with-changes', 'take your uncommitted changes along to that branch');
}

export function withAskOptions(command: Command): Command {
  return withBranchOptions(command)
    .option('--agent <name>', 'the agent; otherwise CREWDECK_AGENT, then your default')
    .option('--agents <a,b>', 'ask several at once, read-only')
    .option('--model <name>', "replaces the agent's default model")
    .option('-p, --prompt <text>', 'the prompt; @FILE reads a file, @- reads stdin')
    .option('--with-git-diff', 'add the working-tree diff, untracked files included')
    .option('--with-git-staged', 'add the staged diff')
    .option('--with-git-branch', 'add all changes since this branch left main')
    .option('--with-git-status', 'add git status')
    .option('--with-git-log', 'add the last 20 commits')
    .option('--with-file <path>', 'add a file (repeatable)', collect)
    .option('--with-cmd <command>', "add a command's output, also if it fails (repeatable)", collect)
    .option('--attach <path>', 'send an image or any other file along (repeatable)', collect)
    .option('--mcp <name>', 'let a read-only call use this MCP server of yours (repeatable)', collect)
    .option('--paste', 'add the clipboard')
    .option('--no-explore', 'in plan mode, forbid tools altogether')
    .option('--effort <level>', 'minimal, low, medium, high, xhigh or max')
    .option('--max-turns <n>', "limit the agent's loop, where it has such a limit", count)
    .option('--timeout <seconds>', 'give up after this long', seconds)
    .option('--show-thinking', "print the agent's reasoning")
    .option('-q, --quiet', 'print only the reply (the default for plan)')
    .option('--no-quiet', 'also print what the agent is doing')
    .addOption(new Option('--verbose').hideHelp())
    .option('--markdown', 'style the reply (the default on a terminal)')
    .option('--no-markdown', 'never style it')
    .addOption(new Option('--no-color').hideHelp())
    .option('--no-stream', 'print only the final answer, once it is complete')
    .addOption(new Option('--wait').hideHelp())
    .option('--save <path>', 'also write the reply to a file')
    .option('--dry-run', 'print the prompt and stop')
    .option('--estimate', "print the prompt's size and cost, and stop");
}

export function withWorkflowOptions(command: Command): Command {
  return command
    .argument('[file]')
    .option('-t, --tasks <file>', 'the workflow; the same as naming it')
    .option('-c, --config <file>', 'a config other than .crewplane/config.yml')
    .option('--mock', 'replace every agent with the mock')
    .option('--json', 'print the outcome as JSON');
}

/** The flags that `run` and `resume` share. */
export function withSteeringOptions(command: Command): Command {
  return command
    .addOption(new Option('--from <stage>', 'run this stage and all after it').conflicts('only'))
    .option('--only <stage>', 'run just this stage')
    .option('--note <text>', 'with --from or --only: tell that stage what to do differently')
    .option('--agent <name>', 'with --from or --only: give that stage to another agent')
    .option('--one-more-round <stage>', 'go on with a review that ran out')
    .option('--accept <stage>', 'accept work that its reviewers did not approve')
    .option('--budget <name=amount>', 'set or raise usd, tokens or minutes (repeatable)', collect)
    .option('--detach', 'run in the background, and return once it has started')
    .option('--no-live', 'print plain lines, even on a terminal');
}

export function withRunOptions(command: Command): Command {
  const own = withWorkflowOptions(command)
    .option('--name <text>', 'what to call this run; other commands take it in place of the id')
    .option('--input <name=text|@file>', "bind one of the workflow's inputs (repeatable)", collect)
    .option('-n, --dry-run', 'say what would run and why')
    .addOption(new Option('--force', 'reuse nothing').conflicts(['resume', 'from', 'only']))
    .option('--resume', "keep the last run's finished stages although the code changed")
    .option('--plan', 'have every agent stage plan only, and skip commands');
  return withSteeringOptions(withBranchOptions(own));
}
